"""The store under results/runs: one immutable folder a run, holding its report and raw files."""
