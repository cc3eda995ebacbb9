# With no `repo`, each run is a point in time: this follows a node and its driver, not commits.
name: cuda-triad

build:
  # For all architectures, since the node that builds may have no GPU to ask.
  command: nvcc -O3 -std=c++17 -arch=all-major -o triad {root}/triad.cu
  container: perftrail:cuda

machines:
  1-GPU: {gpus: 1}
  # 8-GPU: {gpus: 8, gpu_model: h100, partition: gpu}

benchmarks:
  - name: triad
    command: ./triad {mib} {output_dir}/results.json {socket}
    matrix: {mib: [64, 512]}
    output: results.json
    repeat: 3
    timeout: 2m
    telemetry: true
