#!/usr/bin/env python3
"""Compile a formula in x to a program that sums it over a range."""

import re
import sys

FOLDS = False
STEPS = 100_000

formula = sys.stdin.read().strip()
if FOLDS:
    formula = re.sub(r"abs\(-(\d+)\)", r"\1", formula)
print(f"print(sum({formula} for x in range({STEPS})))")
