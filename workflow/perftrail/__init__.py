"""Continuous benchmarking of a git repository, as a Snakemake workflow."""

__version__ = "0.2.0"
