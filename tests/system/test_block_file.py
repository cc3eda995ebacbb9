import os

import pytest

from perftrail.system.block_file import BlockFile


@pytest.fixture
def write(tmp_path):
    """Each letter is a block. It returns those that were made."""

    def write(letters):
        made = []
        blocks = {one: lambda one=one: (made.append(one), one.encode() * 2)[1] for one in letters}
        BlockFile(tmp_path / "file", tmp_path / "state").write(blocks)
        assert (tmp_path / "file").read_text() == "".join(one * 2 for one in letters)
        return "".join(made)

    return write


def test_only_new_and_damaged_blocks_are_made(write, tmp_path):
    assert write("ac") == "ac"
    (tmp_path / "file").unlink()
    assert (write("acd"), write("abd")) == ("d", "b")
    with (tmp_path / "file").open("r+") as file:
        file.write("x")
    assert write("abde") == "ae"


def test_an_append_that_was_cut_short_leaves_no_half_file(write, tmp_path):
    write("a")
    blocks = {"a": bytes, "b": lambda: b"bb", "c": lambda: 1 / 0}
    with pytest.raises(ZeroDivisionError):
        BlockFile(tmp_path / "file", tmp_path / "state").write(blocks)
    assert not (tmp_path / "file").exists()
    assert write("ac") == "c"


@pytest.mark.parametrize("keep", [os.link, os.rename])
def test_a_copy_that_shares_the_file_is_not_appended_to(write, tmp_path, keep):
    write("a")
    keep(tmp_path / "file", tmp_path / "copy")
    write("ab")
    assert (tmp_path / "copy").read_text() == "aa"
