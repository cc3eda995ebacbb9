"""Explains planted regressions, and identical sides: `python benchmarks/explain.py [WORD...]`.

With words, only the regressions whose titles have them all are tried, and each is shown in full.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

from rig import PERFTRAIL

sys.path.append(str(Path(__file__).parents[1]))
from tests.helpers import Project, Repo, run
from tests.planted import PLANTED, Planted


def explained(project: Project, *ends: str) -> tuple[dict, float]:
    started = time.monotonic()
    output = run([PERFTRAIL, "explain", "--json", *ends], project.root)
    return json.loads(output[output.index("[\n") : output.rindex("\n]") + 2])[
        0
    ], time.monotonic() - started


def try_one(title: str, planted: Planted, folder: Path) -> tuple[bool, bool]:
    """Return whether the guilty function came first, and whether identical sides named nothing."""
    project = Project(folder / "work", Repo(folder / "repo"))
    before, after = planted.commit_to(project)
    found, seconds = explained(project, before, after)
    same, _ = explained(project, after, project.repo.commit({"README": "The same code."}))
    names = [row["name"] for row in found["functions"]]
    print(f"{title}: {found['rounds']} rounds in {seconds:.0f} s\n  {found['summary']}")
    if sys.argv[1:]:
        print(json.dumps(found, indent=1))
    if falsely := [row["name"] for row in (*same["functions"], *same["dependencies"])]:
        print(f"  On identical sides it named {', '.join(falsely)}.")
    sys.stdout.flush()
    return names[:1] == [planted.guilty], not falsely


def main() -> None:
    for role in ("AUTHOR", "COMMITTER"):
        os.environ.update({f"GIT_{role}_NAME": "test", f"GIT_{role}_EMAIL": "t@example.invalid"})
    outcomes = []
    for title, planted in PLANTED.items():
        if all(word in title for word in sys.argv[1:]):
            with tempfile.TemporaryDirectory() as folder:
                outcomes.append(try_one(title, planted, Path(folder)))
    first, silent = map(sum, zip(*outcomes, strict=True))
    print(f"The guilty function came first in {first} of {len(outcomes)}.")
    print(f"Identical sides named nothing in {silent} of {len(outcomes)}.")


if __name__ == "__main__":
    main()
