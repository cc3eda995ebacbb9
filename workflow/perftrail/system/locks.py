"""File locks that also hold between the hosts of a shared file system.

The kernel frees an `flock` when its holder dies, but on many parallel file systems it binds only
one host. So the holder also creates a file that names its process, and touches it as a heartbeat.
On the same host, that file counts while the process lives. On others, it counts until it is stale.
"""

import contextlib
import fcntl
import os
import threading
import time
import weakref
from pathlib import Path
from typing import IO, Self

from perftrail.system.disk import read_lines

STALE_SECONDS = 300
_HEARTBEAT_SECONDS = 20
_WRITING_SECONDS = 5
"""A holder's file that is still empty after this long is from a process that was killed."""
_PAUSE_SECONDS = 0.2


class Lock:
    """It is held until it is closed or dropped, or its process ends."""

    def __init__(self, path: Path, *, wait: bool) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        holder, is_closed = _holder_file(path), threading.Event()
        self.file = path.open("a+")
        try:
            fcntl.flock(self.file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            while not _claim(holder):
                if not _has_live_holder(path):
                    holder.unlink(missing_ok=True)
                elif wait:
                    time.sleep(_PAUSE_SECONDS)
                else:
                    raise BlockingIOError
        except BaseException:
            self.file.close()
            raise
        threading.Thread(target=_beat, args=(holder, is_closed), daemon=True).start()
        self.close = weakref.finalize(self, _release, self.file, holder, is_closed)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def hold(path: Path, *, wait: bool = True) -> Lock:
    """Raises BlockingIOError if another process holds the lock and `wait` is false."""
    return Lock(path, wait=wait)


def is_held(path: Path) -> bool:
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return _has_live_holder(path)


def await_release(path: Path) -> None:
    with contextlib.suppress(FileNotFoundError), path.open() as file:
        fcntl.flock(file, fcntl.LOCK_SH)
    while _has_live_holder(path):
        time.sleep(_PAUSE_SECONDS)


def _claim(holder: Path) -> bool:
    try:
        with holder.open("x") as file:
            file.write(_process(os.getpid()))
    except FileExistsError:
        return False
    except OSError:  # on a full disk, an empty file would pass for another process's claim
        with contextlib.suppress(OSError):
            holder.unlink()
        raise
    return True


def _beat(holder: Path, is_closed: threading.Event) -> None:
    while not is_closed.wait(_HEARTBEAT_SECONDS):
        with contextlib.suppress(OSError):
            os.utime(holder)


def _release(file: IO[str], holder: Path, is_closed: threading.Event) -> None:
    is_closed.set()
    with file:
        if read_lines(holder) == [_process(os.getpid())]:  # another host may have taken over
            holder.unlink(missing_ok=True)


def _holder_file(path: Path) -> Path:
    return path.with_name(f"{path.name}.holder")


def _has_live_holder(path: Path) -> bool:
    try:
        with _holder_file(path).open(errors="replace") as file:  # NFS renews the time on opening
            holder, age = file.read(), time.time() - os.fstat(file.fileno()).st_mtime
    except FileNotFoundError:
        return False
    match holder.split():
        case [host, pid, _] if host == os.uname().nodename:
            return holder == _process(pid)
        case [_, _, _]:
            return age < STALE_SECONDS
    return age < _WRITING_SECONDS


def _process(pid: int | str) -> str:
    """The host, the pid and the start time, as a pid is used again. "" if the process has ended."""
    fields = "".join(read_lines(Path(f"/proc/{pid}/stat"))).rpartition(") ")[2].split()
    return f"{os.uname().nodename} {pid} {fields[19]}" if fields and fields[0] != "Z" else ""
