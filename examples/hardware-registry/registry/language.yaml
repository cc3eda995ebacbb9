- name: decoder
  description: One step of a small decoder.
  owner: language-models
  inputs:
    graph: graphs/decoder.txt  # or {url: https://..., sha256: ...}, or s3://...
  command: python3 runner.py {graph} {output_dir}/results.json --device {device} {flags}
  repeat: 3
  machines:
    x86:
      vars: {flags: [--repeats, 2]}
      schedules: [nightly]
      watch: [CPU_TIME]
    L4:
      vars: {flags: [--repeats, 5, --fuse]}
      schedules: [nightly, presubmit]
      watch: [DEVICE_TIME, PEAK_MEMORY]
