"""What the benchmarks share: repositories, working folders, and timing a whole command."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

BIN = Path(sys.executable).parent
PERFTRAIL, SNAKEMAKE = BIN / "perftrail", BIN / "snakemake"
ASV = Path(__file__).resolve().parents[1] / ".tools/asv/bin/asv"
"""`make bench` installs it apart, as it and Snakemake want different versions of `packaging`."""
START = 1_500_000_000
DAY = 86_400
TRIVIAL = [{"name": f"trivial-{number}", "command": "true"} for number in range(5)]


class Cost(NamedTuple):
    seconds: float
    memory: int
    """Bytes, of the largest process."""

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.memory / 1e6:,.0f} MB"


def timed(folder: Path, *command: object) -> Cost:
    """asv keeps a file in the home folder, so that is the scratch folder too."""
    env = os.environ | ({"HOME": str(folder)} if command[0] == ASV else {})
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        words = list(map(str, command))
        process = subprocess.Popen(words, cwd=folder, env=env, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, status
        if status:
            output.seek(0)
            sys.exit(f"{' '.join(words)} failed:\n{output.read().decode()[-3000:]}")
    return Cost(seconds, usage.ru_maxrss * 1024)


def files_opened(folder: Path, *command: object) -> int:
    """Count the opening of files, but not of folders, in results/ and work/store/."""
    with tempfile.NamedTemporaryFile("r") as log:
        trace = ["strace", "--follow-forks", "--seccomp-bpf", "--trace=openat", "--successful-only"]
        timed(folder, *trace, "--decode-fds=path", "--output", log.name, *command)
        paths = (line.rstrip(">\n").rpartition("<")[2] for line in log)
        ours = (
            path
            for path in paths
            if path.startswith((f"{folder}/results/", f"{folder}/work/store/"))
        )
        return sum(not Path(path).is_dir() for path in ours)


def copy_runs(folder: Path, commits: list[str]) -> None:
    """Copy the tip's runs to all other commits. Measuring them would take hours."""
    for tip in list(folder.glob(f"results/runs/*/{commits[-1][:12]}")):
        for at, commit in enumerate(commits[:-1]):
            when = datetime.fromtimestamp(START + at * DAY, UTC)
            for file in shutil.copytree(tip, tip.with_name(commit[:12])).rglob("report.json"):
                report = json.loads(file.read_text())
                report["commit"] |= {"hash": commit, "generation": at + 1, "time": when.isoformat()}
                report["build"] |= {"key": commit, "commit": commit}
                report["measured_at"] = when.isoformat()
                report["run_id"] = f"{when:%Y%m%dT%H%M%SZ}-{report['run_id'].partition('-')[2]}"
                file.write_text(json.dumps(report))


def make_repository(path: Path, count: int) -> list[str]:
    """A commit a day, each of which changes one file. Returns them oldest first."""
    stream = "".join(
        f"commit refs/heads/main\ncommitter b <b@example.invalid> {START + n * DAY} +0000\n"
        f"data <<END\ncommit {n}\nEND\nM 644 inline n\ndata <<END\n{n}\nEND\n"
        for n in range(count)
    )
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", path], check=True)
    subprocess.run(["git", "fast-import", "--quiet"], cwd=path, input=stream.encode(), check=True)
    listed = subprocess.check_output(["git", "rev-list", "--reverse", "main"], cwd=path, text=True)
    return listed.split()


def write_json(path: Path, content: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


def configure(folder: Path, **keys: object) -> None:
    write_json(folder / "config/config.yaml", {"repo": "repo"} | keys)


def configure_asv(folder: Path) -> None:
    """With nothing to build or install, which is asv at its fastest."""
    commands = {f"{stage}_command": [] for stage in ("build", "install", "uninstall")}
    keys = {"version": 1, "project": "p", "repo": "repo", "branches": ["main"], **commands}
    places = {"results_dir": "asv/results", "html_dir": "asv/html", "env_dir": "asv/env"}
    write_json(folder / "asv.conf.json", keys | places | {"environment_type": "virtualenv"})


def use_stand_in(folder: Path) -> None:
    """Have later commands load the tests' NVML, which reads its values from `folder`."""
    source = Path(__file__).parents[1] / "tests/rigs/nvml.c"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-o", folder / "libnvidia-ml.so.1", source], check=True
    )
    os.environ.update(LD_LIBRARY_PATH=str(folder), STAND_IN=str(folder))
