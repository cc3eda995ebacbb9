# A registry: teams keep their entries in registry/, each with what differs by hardware.
#   perftrail check --json --config schedule=presubmit    the matrix, for a CI job
name: graph-runner
repo: project

machines:
  x86: {vars: {device: host}}
  L4: {gpus: 1, vars: {device: gpu}}  # on a cluster also: gpu_model: l4, partition: gpu

# The file has OpenXLA's form. `id` says what each case is called there.
baseline: {file: baseline.yaml, id: "{benchmark}_{machine}"}
gate: true  # the run ends with the gate's table and exit code

benchmarks:
  - registry/*.yaml
