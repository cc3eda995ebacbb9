"""perftrail's timing of a 20 ms command beside `hyperfine -N`, and its floor for peak memory.

The two take turns, so that a machine whose speed drifts treats them alike.
"""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from rig import use_stand_in

COMMAND = "sleep 0.02"
ROUNDS, WARMUP, REPEAT = 8, 3, 40


def perftrail_samples(folder: Path, command: str, metric: str, **keys: object) -> list[float]:
    entry = {"name": "timed", "command": command, "warmup": WARMUP, "repeat": REPEAT} | keys
    config = folder / "config.yaml"
    config.write_text(json.dumps({"benchmarks": [entry]}))
    shutil.rmtree(folder / "results", ignore_errors=True)
    run = [sys.executable, "-m", "perftrail", "run", "runs", "--configfile", str(config)]
    subprocess.run(run, cwd=folder, check=True, capture_output=True)
    (report,) = folder.glob("results/runs/*/*/*/*/report.json")
    results = json.loads(report.read_text())["results"]
    if keys.get("telemetry") and not any(one["metric"] == "gpu_power" for one in results):
        sys.exit("The stand-in GPUs were not sampled.")
    return next(result["samples"] for result in results if result["metric"] == metric)


def hyperfine_samples(folder: Path) -> list[float]:
    export = folder / "hyperfine.json"
    options = ["-N", f"--warmup={WARMUP}", f"--runs={REPEAT}", f"--export-json={export}"]
    subprocess.run(["hyperfine", *options, COMMAND], check=True, capture_output=True)
    return json.loads(export.read_text())["results"][0]["times"]


def main() -> None:
    if not shutil.which("hyperfine"):
        sys.exit("This benchmark needs hyperfine on PATH.")
    ours: list[float] = []
    theirs: list[float] = []
    sampled: list[float] = []
    with tempfile.TemporaryDirectory() as name:
        use_stand_in(Path(name))
        for _ in range(ROUNDS):
            ours += perftrail_samples(Path(name), COMMAND, "wall_time")
            sampled += perftrail_samples(Path(name), COMMAND, "wall_time", telemetry=True)
            theirs += hyperfine_samples(Path(name))
        peak = max(perftrail_samples(Path(name), "true", "peak_memory"))
    ours_ms, theirs_ms = (1000 * statistics.median(samples) for samples in (ours, theirs))
    print(f"{COMMAND}, median of {len(ours)}:")
    print(f"  perftrail     {ours_ms:.2f} ms ({ours_ms - theirs_ms:+.2f})")
    print(f"  hyperfine -N  {theirs_ms:.2f} ms")
    added = statistics.median(sampled) / statistics.median(ours) - 1
    print(f"  with telemetry of two stand-in GPUs, {added:+.2%}")
    print(f"true, highest peak memory of {REPEAT}: {peak / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
