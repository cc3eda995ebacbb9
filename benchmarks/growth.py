"""What a night, `status` and `gate` cost on a store of many small runs, and on ten times as many.

The two stores take turns, so that the computer's changing speed affects both alike.
"""

import json
import random
import statistics
import subprocess
import tempfile
from pathlib import Path

from rig import PERFTRAIL, Cost, configure, copy_runs, files_opened, make_repository, timed

NIGHTS, ROUNDS = (40, 400), 5
MACHINES = {"a": {}, "b": {}}
REPORTS = """echo '[{"name": "t", "value": 1, "unit": "s"}]' > {output_dir}/results.json"""
ENTRIES = [
    {"name": f"bench{n}", "command": REPORTS, "repeat": 5, "matrix": {"k": list(range(10))}}
    for n in range(5)
]
COMMANDS = {"A night with one new commit": "run", "status": "status", "gate": "gate"}


def make_store(folder: Path, nights: int) -> None:
    """Each night has 100 runs. Their figures get 2% of noise."""
    commits, generator = make_repository(folder / "repo", nights), random.Random(1)
    configure(folder, machines=MACHINES, benchmarks=ENTRIES)
    timed(folder, PERFTRAIL, "run", "runs")
    copy_runs(folder, commits)
    for file in folder.glob("results/runs/*/*/*/*/report.json"):
        report = json.loads(file.read_text())
        report["results"][-1]["value"] = generator.gauss(1, 0.02)
        file.write_text(json.dumps(report))
    print(f"The first report on {100 * nights:,} runs: {timed(folder, PERFTRAIL, 'report')}")


def add_commit(folder: Path) -> None:
    git = ["git", "-c", "user.name=b", "-c", "user.email=b@example.invalid"]
    subprocess.run(
        [*git, "commit", "-qm", "night", "--allow-empty"], cwd=folder / "repo", check=True
    )


def disk_use(folder: Path) -> str:
    runs, parts = len(list(folder.glob("results/runs/*/*/*/*"))), []
    for name in (
        "results/runs",
        "results/history.csv",
        "results/site",
        "results/sweeps",
        "work/store",
    ):
        paths = [folder / name, *(folder / name).rglob("*")]
        size = sum(path.stat().st_blocks * 512 for path in paths)
        parts.append(f"{name} {size / runs / 1e3:.1f} kB and {len(paths) / runs:.2f} inodes")
    return "; ".join(parts)


def compare(folders: list[Path]) -> None:
    costs: dict[tuple[str, Path], list[Cost]] = {}
    opened: dict[tuple[str, Path], int] = {}
    for is_traced in [False] * ROUNDS + [True]:
        for folder in folders:
            add_commit(folder)
            for command in COMMANDS.values():
                if is_traced:
                    opened[command, folder] = files_opened(folder, PERFTRAIL, command)
                else:
                    costs.setdefault((command, folder), []).append(
                        timed(folder, PERFTRAIL, command)
                    )
    for title, command in COMMANDS.items():
        small, large = (statistics.median_low(costs[command, folder]) for folder in folders)
        files = " and ".join(f"{opened[command, folder]:,}" for folder in folders)
        ratio = large.seconds / small.seconds
        print(f"{title}: {small}; ten times the store {large}; ratio {ratio:.2f}; {files} files")
    print(f"For each run: {disk_use(folders[-1])}")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folders = [Path(name, str(nights)) for nights in NIGHTS]
        for folder, nights in zip(folders, NIGHTS, strict=True):
            make_store(folder, nights)
        compare(folders)


if __name__ == "__main__":
    main()
