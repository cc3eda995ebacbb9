"""`perftrail report` from a cold cache beside `asv publish`, and then at ten times the size.

Both tools get the same results: asv's files, which perftrail imports. One series in ten has a step.
"""

import random
import shutil
import sys
import tempfile
from pathlib import Path

from rig import (
    ASV,
    DAY,
    PERFTRAIL,
    START,
    Cost,
    configure,
    configure_asv,
    make_repository,
    timed,
    write_json,
)

SERIES, COMMITS = 1000, 365
MACHINE = {"machine": "m", "arch": "x86_64", "cpu": "cpu", "os": "linux", "ram": "1G"}
COLUMNS = ["result", "params", "version"]


def write_results(folder: Path, series: int, commits: int) -> None:
    generator, results = random.Random(1), folder / "asv/results"
    names = [f"suite{n % 20}.time_{n}" for n in range(series)]
    levels = [10 ** generator.uniform(-6, 0) for _ in names]
    steps = [commits if n % 10 else generator.randrange(10, commits - 10) for n in range(series)]
    kind = {"type": "time", "unit": "seconds", "params": [], "param_names": [], "version": "1"}
    described = {name: kind | {"name": name, "code": ""} for name in names}
    write_json(results / "benchmarks.json", described | {"version": 2})
    write_json(results / "m/machine.json", MACHINE | {"version": 1})
    for at, commit in enumerate(make_repository(folder / "repo", commits)):
        values = (
            level * generator.gauss(1.3 if at >= step else 1, 0.01)
            for level, step in zip(levels, steps, strict=True)
        )
        run = {"version": 2, "commit_hash": commit, "date": (START + at * DAY) * 1000}
        run |= {"env_name": "py", "python": "3", "params": MACHINE | {"python": "3"}}
        run |= {"requirements": {}, "env_vars": {}, "durations": {}, "result_columns": COLUMNS}
        run["results"] = {n: [[value], [], "1"] for n, value in zip(names, values, strict=True)}
        write_json(results / f"m/{commit[:8]}-py.json", run)


def cold_import(folder: Path) -> Cost:
    for made in ("results", "work"):
        shutil.rmtree(folder / made, ignore_errors=True)
    return timed(folder, PERFTRAIL, "import", "asv/results")


def cold_report(folder: Path) -> Cost:
    """Nothing is left but the stored runs."""
    (folder / "results/runs").rename(folder / "runs")
    for made in ("results", "work"):
        shutil.rmtree(folder / made, ignore_errors=True)
    (folder / "results").mkdir()
    (folder / "runs").rename(folder / "results/runs")
    return timed(folder, PERFTRAIL, "report")


def measure(series: int, commits: int, *, with_asv: bool = False) -> Cost:
    with tempfile.TemporaryDirectory() as name:
        write_results(folder := Path(name), series, commits)
        configure(folder)
        tries = range(3 if with_asv else 1)
        imported, cost = map(
            min, zip(*((cold_import(folder), cold_report(folder)) for _ in tries), strict=True)
        )
        front = (folder / "results/site/index.html").stat().st_size
        print(f"{series:,} series x {commits:,} commits: {cost}; front page {front / 1e3:.0f} kB")
        print(f"  importing: {imported}, {imported.seconds / cost.seconds:.1f} times as long")
        if with_asv:
            configure_asv(folder)
            peer = min(timed(folder, ASV, "publish") for _ in tries)
            print(f"  asv publish: {peer}, {peer.seconds / cost.seconds:.1f} times as long")
    return cost


def main() -> None:
    sys.stdout.reconfigure(line_buffering=True)
    base = measure(SERIES, COMMITS, with_asv=True)
    for size in ((10 * SERIES, COMMITS), (SERIES, 10 * COMMITS)):
        print(f"  {measure(*size).seconds / base.seconds:.1f} times the first")


if __name__ == "__main__":
    main()
