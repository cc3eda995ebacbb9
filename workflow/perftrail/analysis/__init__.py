"""Verdicts: where a series changed, what to blame, and what that means for the gate."""
