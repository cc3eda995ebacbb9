"""Compile and run each program, and report it as Sandmark's orun would."""

import json
import subprocess
import sys
import time

PROGRAMS = {"line": "abs(-3) * x + abs(-4)", "square": "x * x"}

for name, formula in PROGRAMS.items():
    code = subprocess.check_output([sys.argv[1]], input=formula, text=True)
    started = time.perf_counter()
    subprocess.check_output([sys.executable, "-I", "-c", code])
    seconds = time.perf_counter() - started
    print(json.dumps({"name": name, "time_secs": seconds, "codesize": len(code), "gc": {}}))
