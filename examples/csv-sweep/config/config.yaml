# A sweep: one case for each row of profile.csv. With no `repo`, each night is a point in time.
# The table of parameters, metrics and telemetry is results/sweeps/.../summary.csv.
name: inference-sweep
metadata: {config.tester: nightly}

benchmarks:
  - name: inference
    profile: profile.csv
    command: >-
      python3 infer.py --batch-size {batch_size} --inputs {num_inputs} --precision {precision}
      --socket {socket} --output {output_dir}/results.json
    format: intel
    telemetry: true    # or {source: xpu-smi}
    watch: [throughput]
