"""This module stores imported runs: all of them, or none if anything fails."""

import shutil
from collections.abc import Iterable
from pathlib import Path

import msgspec

from perftrail.model.folder import Folder
from perftrail.model.report import Report, Result
from perftrail.store.importing.run import ForeignRun
from perftrail.store.write import RAW_DIR, RUN_LOG, imported_folder, write_report
from perftrail.system.disk import remove_tree, remove_with_empty_parent


def store_all(runs: Iterable[tuple[ForeignRun, Report]], source: str, folder: Folder) -> None:
    """The caller must hold the folder's lock. `source` is named in each run's log."""
    stage, places, stored = folder.incoming / "import", list[Path](), list[Path]()
    remove_tree(stage)
    try:
        for number, (run, report) in enumerate(runs):
            (staged := stage / str(number)).mkdir(parents=True)
            (staged / RUN_LOG).write_text(f"== imported from {source}\n", "utf-8", errors="replace")
            if run.raw:
                (staged / RAW_DIR).mkdir()
                shutil.copyfile(run.raw, staged / RAW_DIR / run.raw.name)
            write_report(report, staged, _encode_result)
            places.append(imported_folder(folder, report))
        for number, final in enumerate(places):
            final.parent.mkdir(parents=True, exist_ok=True)
            stored.append((stage / str(number)).rename(final))
    except BaseException:
        for final in stored:
            remove_with_empty_parent(final)
        raise
    finally:
        remove_with_empty_parent(stage)


def _encode_result(result: Result) -> str:
    """This is ten times as fast as the standard library, to which jobs that measure must keep."""
    return msgspec.json.encode(result).decode()
