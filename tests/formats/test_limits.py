"""Result files that are beyond the stated limits."""

import gzip
import json
import tracemalloc

import pytest

from perftrail.formats import FormatError, read_results
from perftrail.formats.output import MAX_OUTPUT_BYTES


def test_an_oversized_file_is_refused_without_being_read(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(MAX_OUTPUT_BYTES + 1)
    tracemalloc.start()
    with pytest.raises(FormatError, match="larger than"):
        read_results(tmp_path / "huge")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: b"[" * 1_000_000, "nested too deeply"),
        (lambda: b"<a>" * 100_000, "no known format"),
        (lambda: gzip.compress(bytes(MAX_OUTPUT_BYTES + 1), 1), "larger than"),
    ],
    ids=["json", "xml", "gzip"],
)
def test_endless_nesting_and_a_zip_bomb_are_refused(tmp_path, content, message):
    (tmp_path / "results").write_bytes(content())
    with pytest.raises(FormatError, match=message):
        read_results(tmp_path / "results")


def test_too_many_results_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("perftrail.formats.MAX_RESULTS", 2)
    (tmp_path / "r").write_text(json.dumps([{"name": name, "value": 1} for name in "abc"]))
    with pytest.raises(FormatError, match="holds more than 2 results"):
        read_results(tmp_path / "r")


@pytest.mark.parametrize(
    ("start", "item", "end"),
    [
        ("", '{{"name": "n{0}", "value": 1}}\n', ""),
        ("[", '{{"name": "n{0} ]", "value": 1}},', "{}]"),
        ("{", '"n{0}": {{"latency": {{"value": 1}}}},', '"last": {}}'),
        ("name,value\n", "n{0},1\n", ""),
    ],
)
def test_many_results_are_refused_before_the_end_is_parsed(tmp_path, monkeypatch, start, item, end):
    monkeypatch.setattr("perftrail.formats.MAX_RESULTS", 5)
    monkeypatch.setattr("perftrail.formats._BEGINNING", 400)
    items = "".join(map(item.format, range(200)))
    (tmp_path / "r").write_text(f'{start}{items}{{"broken\n{end}')
    with pytest.raises(FormatError, match="more than 5 results"):
        read_results(tmp_path / "r")


def test_a_long_output_with_few_series_is_read_whole(tmp_path, monkeypatch):
    monkeypatch.setattr("perftrail.formats._BEGINNING", 400)
    (tmp_path / "r").write_text(json.dumps([{"name": "a}", "value": n} for n in range(201)]))
    assert [(one.n, one.value) for one in read_results(tmp_path / "r")] == [(201, 100)]
