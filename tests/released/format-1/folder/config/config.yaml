name: lib
repo: ../the repo
select: hash=40b6e8c8,3d19e75c,dfc073e1,f4682c83,f306ff45
metadata: {lab.site: north}
investigate: {budget: 5m, max_builds: 10}
baseline: {revision: 40b6e8c857, threshold: 10%}
publish: {archive: ../archive}
site: {max_plots: 0}

build: {command: "cp cost built", timeout: 5m}
variants:
  release: {vars: {scale: 1}, env: {OMP_NUM_THREADS: "1"}}
machines:
  1-GPU: {gpus: 1}

benchmarks:
  - name: décode
    command: >-
      [[ $(< built) != fails ]] || exit 1;
      echo "[{\"name\": \"t\", \"value\": $(( $(< built) * {scale} )), \"unit\": \"ms\"}]"
      > {output_dir}/results.json
    matrix: {size: [64]}
    repeat: 2
    telemetry: true
