"""This package reads profiles: what profilers print, and the files that a workload writes."""
