"""What each further commit with five trivial benchmarks costs, beside `asv run`.

It is the slope from a few commits to many, so that start-up and asv's environment do not count.
"""

import shutil
import statistics
import tempfile
from pathlib import Path

from rig import ASV, PERFTRAIL, TRIVIAL, configure, configure_asv, make_repository, timed

FEW, MANY, ROUNDS = 4, 34, 3


def ours(folder: Path, count: int) -> float:
    for made in ("results", "work"):
        shutil.rmtree(folder / made, ignore_errors=True)
    return timed(folder, PERFTRAIL, "run", "--config", f"max_commits={count}").seconds


def theirs(folder: Path, count: int) -> float:
    shutil.rmtree(folder / "asv/results", ignore_errors=True)
    return timed(folder, ASV, "run", "--quick", f"main~{count}..main").seconds


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        make_repository(folder / "repo", MANY + 1)
        configure(folder, select="all", benchmarks=TRIVIAL)
        configure_asv(folder)
        (folder / "benchmarks").mkdir()
        (folder / "benchmarks/__init__.py").touch()
        functions = (f"def time_{number}():\n    pass\n" for number in range(len(TRIVIAL)))
        (folder / "benchmarks/trivial.py").write_text("".join(functions))
        timed(folder, ASV, "machine", "--yes")
        theirs(folder, 1)
        slopes = [
            [(tool(folder, MANY) - tool(folder, FEW)) / (MANY - FEW) for tool in (ours, theirs)]
            for _ in range(ROUNDS)
        ]
    mine, other = map(statistics.median, zip(*slopes, strict=True))
    print(f"Each further commit, median of {ROUNDS}: perftrail {mine:.2f} s, asv {other:.2f} s")
    print(f"  ratio {mine / other:.2f}; by round {', '.join(f'{a / b:.2f}' for a, b in slopes)}")


if __name__ == "__main__":
    main()
