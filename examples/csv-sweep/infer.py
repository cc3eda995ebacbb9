"""A dense layer in the place of a model. It tells the sampler when the work begins and ends."""

import argparse
import json
import operator
import socket
import time
from array import array
from pathlib import Path

WIDTH = 256

parser = argparse.ArgumentParser()
for option in ("--batch-size", "--inputs"):
    parser.add_argument(option, type=int)
for option in ("--precision", "--socket", "--output"):
    parser.add_argument(option)
arguments = parser.parse_args()


def tell_sampler(message: bytes) -> None:
    with socket.socket(socket.AF_UNIX) as line:
        line.connect(arguments.socket)
        line.sendall(message)


weights = array({"fp32": "f", "fp64": "d"}[arguments.precision], range(WIDTH))
batch = [weights] * arguments.batch_size
latencies = []
tell_sampler(b"start")
for _ in range(arguments.inputs // arguments.batch_size):
    started = time.perf_counter()
    [sum(map(operator.mul, row, weights)) for row in batch]
    latencies.append(1000 * (time.perf_counter() - started))
tell_sampler(b"stop")

mean = sum(latencies) / len(latencies)
metrics = {
    "throughput": {"avg": 1000 * arguments.batch_size / mean, "units": "images/s"},
    "latency": {"avg": mean, "min": min(latencies), "max": max(latencies), "units": "ms"},
    "status": "passed",
}
Path(arguments.output).write_text(json.dumps({"results": {"metrics": metrics}}))
