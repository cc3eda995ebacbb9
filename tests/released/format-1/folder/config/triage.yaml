# Decisions on changes and series. Keep this file in git; `perftrail ack` adds to it.

- change: 1cf7559d
  decision: accepted
  kind: regression
  benchmark: décode/t
  params: {"size": 64}
  metric: value
  machine: 1-GPU
  variant: release
  after: f4682c833a70ebc4161c068ced7d7a2dfa61efbd
  up_to: f306ff45f7eab277f5a65ad442b06a58caabde2b
  culprit: fd199bfbf0a3ae43376de0cb10f919c3c71aa9bb
  runs: 1
  shift: 0.005
  note: the price of a check
  date: '2026-12-25'

- series: old/*
  min_effect: 10%
  date: '2026-12-25'
