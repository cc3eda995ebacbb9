"""This module sends a bucket the runs, as for any archive, and also the history and the site.

If another cluster publishes to the same bucket, the history and site show the runs of both.
"""

from dataclasses import replace

from perftrail.model.context import BranchLine
from perftrail.model.destinations import Bucket
from perftrail.model.folder import Folder
from perftrail.model.names import count, digest, file_name
from perftrail.publish.archive import FilesByRun, upload_runs
from perftrail.publish.etags import Etags
from perftrail.publish.job import PublishError, PublishJob
from perftrail.publish.restore import fetch_runs
from perftrail.publish.storage import open_storage
from perftrail.publish.storage.base import Storage, in_parallel
from perftrail.publish.storage.bucket import md5_of
from perftrail.runner.telemetry.readings import TELEMETRY_FILE
from perftrail.store.history.write import History, derived_files
from perftrail.store.index import read_index
from perftrail.store.read import stored_paths
from perftrail.store.write import REPORT, RUN_LOG
from perftrail.system.cache_file import load_cached, save_cached

_DERIVED_FOLDERS = ("site", "plots", "sweeps")
_PRUNED_FOLDERS = ("site/data/", "plots/")
"""Only perftrail writes to these, so outdated files in them can be deleted."""


def send(bucket: Bucket, job: PublishJob) -> str:
    storage, folder, prefix = open_storage(bucket), job.folder, f"{file_name(job.project)}/"
    summary, archived = upload_runs(storage, bucket.raw_days, job)
    if others := {run: archived[run] for run in archived.keys() - stored_paths(folder)}:
        # They are merged with ours in work/, so that the store keeps only this cluster's runs.
        folder = Folder(job.folder.work / "joint" / digest(bucket.url))
        fetch_runs(storage, prefix, _needed_for_site(others), folder)
        _derive_jointly(folder, job)
    sent = _send_derived(storage, folder, prefix)
    return f"{summary}; {count(sent, 'file')} of history and site"


def _send_derived(storage: Storage, folder: Folder, prefix: str) -> int:
    """Send data, then pages, then the front page, and delete last, so that no link ever breaks."""
    if not (derived := derived_files(folder)):
        raise PublishError("its runs were sent, but the site has not been built")
    md5s = _md5s(folder, [name for name in derived if "/." not in name])
    remote: dict[str, str] = {}
    for top in _DERIVED_FOLDERS:
        remote |= {f"{top}/{name}": tag for name, tag in storage.files(prefix + top).items()}
    etags = Etags(storage, prefix)
    changed = {name for name, md5 in md5s.items() if etags.md5(remote.get(name, "")) != md5}

    def upload(name: str) -> None:
        remote[name] = storage.put(prefix + name, folder.results / name, replaces=True)
        etags.note(remote[name], md5s[name])

    front = {str(folder.front_page.relative_to(folder.results))}
    pages = {name for name in changed if name.endswith(".html")}
    for group in (changed - pages, pages - front, changed & front):
        in_parallel(upload, group)
    etags.save(remote[name] for name in md5s)
    outdated = (name for name in remote.keys() - md5s if name.startswith(_PRUNED_FOLDERS))
    in_parallel(storage.delete, (prefix + name for name in outdated))
    return len(changed)


def _md5s(folder: Folder, names: list[str]) -> dict[str, str]:
    """Read only the files that have changed since the last time."""
    states = {name: (folder.results / name).stat() for name in names}
    keys = {name: f"{one.st_size} {one.st_ctime_ns} {name}" for name, one in states.items()}
    known = load_cached(file := folder.store_cache / "md5s.msgpack", str)
    md5s = {name: known.get(key) or md5_of(folder.results / name) for name, key in keys.items()}
    save_cached(file, {keys[name]: md5 for name, md5 in md5s.items()})
    return md5s


def _needed_for_site(runs: FilesByRun) -> FilesByRun:
    needed = (REPORT, RUN_LOG, TELEMETRY_FILE)
    return {run: [name for name in names if name in needed] for run, names in runs.items()}


def _derive_jointly(joint: Folder, job: PublishJob) -> None:
    """Link our runs into `joint`, which holds the other cluster's, and derive from them all."""
    from perftrail.site.derive import derive_all

    for path in stored_paths(job.folder):
        if not (link := joint.runs / path).exists():
            link.unlink(missing_ok=True)  # it dangles if the working folder has moved
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(job.folder.runs / path)
    if job.folder.change_memory.exists():  # links in webhook messages need the same change ids
        joint.change_memory.write_bytes(job.folder.change_memory.read_bytes())
    # The context places only commits that we measured. Extend it to all commits of each branch.
    lines = {
        name: BranchLine(old.contained.union(old.chain), old.followed.union(old.chain), old.chain)
        for name, old in job.context.lines.items()
    }
    derive_all(History(read_index(joint), replace(job.context, lines=lines), job.project), joint)
