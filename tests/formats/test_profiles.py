"""Reading profiles."""

import gzip
import json
import tracemalloc

import pytest

from perftrail.formats import FormatError
from perftrail.formats.profiles import files, folded, perf_script
from perftrail.formats.profiles.files import read_profile
from perftrail.formats.profiles.symbols import frame
from perftrail.model.profile import NO_SYMBOL, Frame, short_name
from tests.helpers import CHECKOUT

SHARED = CHECKOUT.parent / "shared/data/harnesses-3/profiles"
FOLDED = "main;parse;std::map<int, int>::find 3\nmain;parse 1\n\nmain;größe (a.py:12) 4\n"
TABLE = """Processing [r.sqlite] with [cuda_gpu_kern_sum.py]...

Time (%),Total Time (ns),Instances,Avg (ns),Name
75.0,3000000,3,1000000.0,"void scale<(int)2>(float *, int)"
25.0,1000000,1,1000000.0,fill
"""


def event(category, name, start, duration, thread=1):
    return {"ph": "X", "cat": category, "name": name, "tid": thread, "ts": start, "dur": duration}


TRACE = json.dumps(
    {
        "traceEvents": [
            event("cuda_runtime", "cudaLaunchKernel", 20, 10),
            event("cpu_op", "aten::mm", 10, 40),
            event("user_annotation", "ProfilerStep#7", 0, 100),
            event("cpu_op", "aten::mm", 15, 5, thread=2),
            event("kernel", "gemm", 30, 500, thread=7),
            event("kernel", "gemm", 40, 500, thread=8),
            {"ph": "M", "name": "process_name"},
        ]
    }
)
SAVED_AS = {
    "plain": str.encode,
    "zipped": lambda text: gzip.compress(text.encode()),
    "by Windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
}


@pytest.fixture(params=SAVED_AS)
def read(request, tmp_path):
    def read(text):
        (tmp_path / "file").write_bytes(SAVED_AS[request.param](text))
        return read_profile(tmp_path / "file", 0.5)

    return read


def own_times(profile):
    return {frame.name: seconds for frame, seconds in profile.own_times.items()}


def test_folded_stacks_give_their_count_to_the_last_frame(read):
    profile = read(FOLDED)
    assert own_times(profile) == {"std::map<int, int>::find": 1.5, "parse": 0.5, "größe": 2}
    assert folded.read(folded.written(profile), 1e-6).stacks == pytest.approx(profile.stacks)


def test_a_table_of_kernels_gives_total_times(read):
    assert read(TABLE).kernels == {"void scale<(int)2>(float *, int)": 0.003, "fill": 0.001}


def test_a_trace_gives_kernels_and_the_own_time_of_nested_events(read):
    profile = read(TRACE)
    assert profile.kernels == {"gemm": pytest.approx(1e-3)}
    expected = {"ProfilerStep": 60e-6, "aten::mm": 35e-6, "cudaLaunchKernel": 10e-6}
    assert own_times(profile) == pytest.approx(expected)


@pytest.mark.parametrize("text", ["", "epoch 1\nepoch 2\n", '[{"name": "t", "value": 1}]', "a,b\n"])
def test_other_files_are_no_profiles(read, text):
    assert read(text) is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TRACE[:-20], "is not a whole trace"),
        (TRACE.replace('"dur": 500', '"dur": null'), "without times"),
        (FOLDED + "main;pa", "line 5: does not end with a count"),
        (TABLE + "1.0,", "line 6"),
    ],
    ids=["cut trace", "no duration", "cut stacks", "cut table"],
)
def test_a_damaged_profile_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(FormatError, match=cause):
        read(text)


def test_a_long_trace_is_read_in_little_memory_and_a_longer_one_is_refused(tmp_path, monkeypatch):
    padded = json.dumps(event("kernel", "gemm", 0, 1) | {"args": {"note": "x" * 5000}})
    file = tmp_path / "trace.json.gz"
    with gzip.open(file, "wt", compresslevel=1) as trace:
        trace.writelines(['{"traceEvents": [', f"{padded}," * 4000, "{}]}"])
    tracemalloc.start()
    profile, (_, peak) = read_profile(file, 1), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (profile.kernels, peak < 2**22) == ({"gemm": pytest.approx(0.004)}, True)
    monkeypatch.setattr(files, "MAX_TRACE_BYTES", 2**20)
    with pytest.raises(FormatError, match="larger than 1 MiB"):
        read_profile(file, 1)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("mix.constprop.0.isra.0+0x1a", Frame("mix")),
        ("memcpy@@GLIBC_2.14", Frame("memcpy")),
        ("core::sort::h0123456789abcdef", Frame("core::sort")),
        ("Reader.split.<locals>.<listcomp> (/a b/c.py:3)", Frame("Reader.split", "/a b/c.py")),
        ("model.py(12): forward", Frame("forward", "model.py")),
        ("call (int, char)", Frame("call (int, char)")),
        ("0x7f12ab34cd56", Frame(NO_SYMBOL)),
        ("\x1b[2Jclear", Frame("[2Jclear")),
    ],
)
def test_a_frame_loses_what_differs_between_builds(text, expected):
    assert frame(text) == expected


def test_a_signature_is_shortened_to_its_name():
    assert short_name("void ns::f<(int)1, a<b>>(const float *, uint3)") == "ns::f"


def test_perf_gives_the_kernels_time_and_that_of_foreign_inlined_code_to_the_caller():
    text = """
   1000000
\tffffffff816e2130 handle_mm_fault ([kernel.kallsyms])
  [kernel.kallsyms][ffffffff816e2130]
\t            12ac operator[]
  /usr/include/vector:9 (inlined)
\t            12ac tidy
  /tree/a.c:6 (inlined)
\t            12ac main (/tree/a (1))
  /tree/./a.c:9

   1000000
\t            10d9 [unknown] (/tree/stripped)
  stripped[10d9]
"""
    profile = perf_script.read(text.split("\n"), lambda file: file.startswith("/tree/"))
    inlined = Frame("main", "/tree/a.c"), Frame("tidy", "/tree/a.c")
    assert profile.stacks == {inlined: 0.001, (Frame(NO_SYMBOL, "/tree/stripped"),): 0.001}


@pytest.mark.skipif(not SHARED.is_dir(), reason="the real profiles are not part of a clone")
def test_real_profiles():
    for name, micros in (("a", 5297), ("b", 5315)):
        kernels = read_profile(SHARED / f"torch-alexnet-{name}.json", 1).kernels
        assert kernels.pop("Memset (Device)")
        assert len(kernels) == 15
        assert sum(kernels.values()) == pytest.approx(micros * 1e-6)
    kernels = read_profile(SHARED / "nsys-kern-sum-after.csv", 1).kernels
    assert (len(kernels), max(kernels.values())) == (8, pytest.approx(0.292978843))
