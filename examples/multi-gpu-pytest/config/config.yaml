# One pytest suite on two sizes of machine, every night. The charts go on from the old pipeline's:
#   perftrail import past/8-GPU.csv && perftrail run
name: graph-analytics
repo: project
rerun: after=20h

machines:  # on a cluster also: partition: gpu, and `snakemake --profile gpu-cluster`
  2-GPU: {gpus: 2}
  8-GPU: {gpus: 8}

benchmarks:
  - name: graphs
    # A test that fails is one failed result. The others keep theirs.
    command: python3 -m pytest -p no:cacheprovider bench_graphs.py
    env: {GPUS: "{gpus}", RESULTS: "{output_dir}/pytest-results.txt"}
    output: pytest-results.txt
    telemetry: true
    continues: rapids
