name: primes
repo: project
select: all

build:
  command: cmake -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build -j {threads}

benchmarks:
  - name: primes
    command: >-
      build/bench --benchmark_repetitions=5 --benchmark_min_time=0.02
      --benchmark_out={output_dir}/results.json
    format: google-benchmark
    watch: [time]
