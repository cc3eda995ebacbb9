"""Real comparisons of a commit with its twin, alone and beside a busy process."""

import json
import multiprocessing
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import yaml

PERFTRAIL = Path(sys.executable).with_name("perftrail")
COMPARISONS = 10
BENCHMARKS = [
    {"name": "arithmetic", "command": "awk 'BEGIN { for (n = 0; n < 300000; n++) sum += n * n }'"},
    {"name": "hash", "command": "head -c 8M /dev/zero | sha256sum"},
    {"name": "sort", "command": "seq 30000 | sort -r"},
]


def bursts(seed: int) -> None:
    """Works and rests for up to a second each, which is worse than a steady load."""
    generator = random.Random(seed)
    while True:
        end = time.monotonic() + generator.random()
        while time.monotonic() < end:
            bytes(1 << 24)
        time.sleep(generator.random())


def prepare(folder: Path) -> None:
    git = ["git", "-C", str(folder), "-c", "user.name=twin", "-c", "user.email=t@example.invalid"]
    subprocess.run([*git, "init", "--quiet"], check=True)
    for subject in "AB":
        subprocess.run([*git, "commit", "--quiet", "--allow-empty", "-m", subject], check=True)
    (folder / "config").mkdir()
    (folder / "config/config.yaml").write_text(yaml.dump({"repo": ".", "benchmarks": BENCHMARKS}))


def compare(folder: Path) -> list[dict]:
    command = [PERFTRAIL, "compare", "HEAD~", "HEAD", "--json", "--budget", "10s"]
    return json.loads(subprocess.run(command, cwd=folder, capture_output=True).stdout)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        prepare(folder := Path(name))
        for count in (0, multiprocessing.cpu_count()):
            busy = [
                multiprocessing.Process(target=bursts, args=(n,), daemon=True) for n in range(count)
            ]
            for process in busy:
                process.start()
            rows = [row for _ in range(COMPARISONS) for row in compare(folder)]
            width = statistics.median(row["high"] / row["low"] - 1 for row in rows if row["low"])
            print(
                f"{count} busy neighbours: {dict(Counter(row['verdict'] for row in rows))}, "
                f"median {statistics.median(row['rounds'] for row in rows):g} rounds, "
                f"intervals {width:.1%} wide",
                flush=True,
            )


if __name__ == "__main__":
    main()
