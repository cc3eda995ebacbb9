"""An idle invocation beside Snakemake's own start, and the dry run of a long backfill."""

import statistics
import tempfile
from pathlib import Path

from rig import PERFTRAIL, SNAKEMAKE, TRIVIAL, configure, copy_runs, make_repository, timed

MEASURED, BACKFILL, ROUNDS = 3650, 1000, 5


def nothing_new(folder: Path) -> None:
    commits = make_repository(folder / "repo", MEASURED)
    timed(folder, PERFTRAIL, "init", "repo")
    configure(folder, benchmarks=TRIVIAL)
    timed(folder, PERFTRAIL, "run")
    copy_runs(folder, commits)
    configure(folder, select="all", benchmarks=TRIVIAL)
    print(f"Report on {MEASURED * len(TRIVIAL):,} small runs: {timed(folder, PERFTRAIL, 'report')}")
    (folder / "bare").mkdir()
    (folder / "bare/Snakefile").write_text("rule all:\n    input: 'Snakefile'\n")
    commands = ([folder, SNAKEMAKE], [folder / "bare", SNAKEMAKE, "--cores", "all"])
    rounds = [[timed(*command).seconds for command in commands] for _ in range(ROUNDS)]
    ours, bare = map(statistics.median, zip(*rounds, strict=True))
    print(f"Nothing new on {MEASURED:,} commits: {ours:.2f} s; Snakemake alone {bare:.2f} s")
    print(f"  ratio {ours / bare:.2f}")


def dry_run(folder: Path) -> None:
    make_repository(folder / "repo", BACKFILL)
    configure(folder, select="all", build={"command": "true"}, benchmarks=TRIVIAL)
    print(f"Dry run of {BACKFILL:,} commits: {timed(folder, PERFTRAIL, 'run', '--dry-run')}")


def main() -> None:
    for benchmark in (nothing_new, dry_run):
        with tempfile.TemporaryDirectory() as name:
            benchmark(Path(name))


if __name__ == "__main__":
    main()
