# The times are generous, so that the example passes on any computer.
decoder_x86:
  CPU_TIME: {baseline_ms: 2000, threshold: 0.30}
decoder_L4:
  DEVICE_TIME: {baseline_ms: 2000, threshold: 0.30}
  PEAK_MEMORY: {baseline_gb: 0.00037, threshold: 0.10}
classifier_L4:
  DEVICE_TIME: {baseline_ms: 2000, threshold: 0.30}
