"""Turns the profiles of two sides into an explanation. It runs nothing.

`matching` gives a function one name on both sides, and `equal_work` undoes what a harness hides by
running for a fixed time. `ranking` finds the own times that differ, `diff` finds their lines in the
commits' diff, and `render` words the result.
"""
