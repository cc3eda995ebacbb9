"""A stamp says what a derived file was made from, so that no file time has to be trusted.

It holds a fingerprint of the inputs. Each further line has the size and the name of the file, or
of one that was made with it. Stamps are in results/.stamps, since work/ may be deleted.
"""

from collections.abc import Iterable
from pathlib import Path

from perftrail.model.folder import Folder
from perftrail.system.disk import read_lines, size_of, write_atomically


class Stamp:
    def __init__(self, folder: Folder, file: Path) -> None:
        self._results, self._file = folder.results, file
        self._path = folder.stamps / ".".join(file.relative_to(folder.results).parts)

    def write(self, fingerprint: str, others: Iterable[str] = ()) -> None:
        """Call this last, when the file is complete, and so are the `others` within results/."""
        names = str(self._file.relative_to(self._results)), *others
        write_atomically(self._path, "\n".join([fingerprint, *map(self._line, names)]))

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)

    def matches(self, fingerprint: str) -> bool:
        """Whether the files were made from these inputs, and none was deleted or cut short."""
        stamped, *lines = read_lines(self._path) or [""]
        is_whole = (line == self._line(line.partition(" ")[2]) for line in lines)
        return stamped == fingerprint and bool(lines) and all(is_whole)

    @property
    def fingerprint(self) -> str:
        return "".join(read_lines(self._path)[:1])

    @property
    def names(self) -> list[str]:
        """The paths of the files within results/."""
        return [line.partition(" ")[2] for line in read_lines(self._path)[1:]]

    def _line(self, name: str) -> str:
        return f"{size_of(f'{self._results}/{name}')} {name}"
