# A registry: teams keep their entries in registry/, each with what differs by hardware.
#   perftrail check --json --config schedule=presubmit    the matrix, for a CI job
name: graph-runner
repo: project

machines:
  x86: {vars: {device: host}}
  L4: {gpus: 1, vars: {device: gpu}}  # on a cluster also: gpu_model: l4, partition: gpu

benchmarks:
  - registry/*.yaml
