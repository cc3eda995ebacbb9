"""Run a graph of `operation size` lines, and write results as OpenXLA's runner does."""

import argparse
import json
import time
from pathlib import Path

OPERATIONS = {"sum": sum, "sort": sorted}

parser = argparse.ArgumentParser()
parser.add_argument("graph", type=Path)
parser.add_argument("results", type=Path)
parser.add_argument("--device")
parser.add_argument("--repeats", type=int, default=1)
parser.add_argument("--fuse", action="store_true")
arguments = parser.parse_args()

lines = arguments.graph.read_text().splitlines()
steps = [line.split() for line in (dict.fromkeys(lines) if arguments.fuse else lines)]
started = time.perf_counter()
for operation, size in steps * arguments.repeats:
    OPERATIONS[operation](range(int(size), 0, -1))
milliseconds = 1000 * (time.perf_counter() - started) / arguments.repeats

metrics = {
    "CPU_TIME" if arguments.device == "host" else "DEVICE_TIME": {
        "value": milliseconds,
        "unit": "ms",
    },
    "PEAK_MEMORY": {"value": 8 * max(int(size) for _, size in steps), "unit": "B"},
}
report = {"benchmark_name": arguments.graph.stem, "run_status": "SUCCESS", "metrics": metrics}
arguments.results.write_text(json.dumps(report))
