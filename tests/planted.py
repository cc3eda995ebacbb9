"""Small programs in C, C++ and Python, each with one commit that makes a known function slower.

The tests explain a few of them, and benchmarks/explain.py explains them all.
"""

from dataclasses import dataclass

from tests import asv_project

C = """\
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#define APART __attribute__((noinline))
volatile double sink;
double dependency(int);

APART void mix(int n) {
    for (int i = 0; i < n; i++) sink = sink * 0.5 + i;
}

APART void checksum(void) {
    for (int i = 0; i < 3000; i++) sink = sink * 0.25 + i;
}

static inline void tidy(void) {
    for (int i = 0; i < 500; i++) sink = sink * 0.75 + i;
}

APART void parse(void) {
    mix(4000);
    sink += 1;
}

APART void hottest(void) {
    for (int i = 0; i < 30000; i++) sink = sink * 0.125 + i;
}

APART void step(void) {
    hottest();
    parse();
    checksum();
    tidy();
}

int main(int argc, char **argv) {
    for (int i = 0; i < 1000; i++) step();
    return 0;
}
"""
FIXED_TIME = C.replace(
    "    for (int i = 0; i < 1000; i++) step();\n",
    """\
    long iterations = 0;
    for (; clock() < CLOCKS_PER_SEC / 4; iterations++) step();
    fprintf(fopen(argv[1], "w"), "[{\\"name\\": \\"loop\\", \\"value\\": %g, \\"unit\\": \\"s\\"}]",
            0.25 / iterations);
""",
)
WITH_LIBRARY = C.replace("    tidy();\n", "    sink += dependency(3000);\n")
LIBRARY = """\
double dependency(int n) {
    volatile double total = 0;
    for (int i = 0; i < %d * n; i++) total = total * 0.5 + i;
    return total;
}
"""
CPP = """\
#include <benchmark/benchmark.h>
#include <algorithm>
#include <vector>

namespace lookup {
class Table {
  public:
    Table() : keys(2000) { for (int i = 0; i < 2000; i++) keys[i] = i; }

    __attribute__((noinline)) long find(int key) const {
        return std::lower_bound(keys.begin(), keys.end(), key) - keys.begin();
    }

    template <class T> __attribute__((noinline)) T weigh(T start) const {
        for (int key : keys) start = start * 0.5 + key;
        return start;
    }

  private:
    std::vector<int> keys;
};
}

static const lookup::Table table;

static void BM_lookup(benchmark::State &state) {
    for (auto _ : state)
        for (int key = 0; key < 2000; key += 20) benchmark::DoNotOptimize(table.find(key));
}

static void BM_weigh(benchmark::State &state) {
    for (auto _ : state) benchmark::DoNotOptimize(table.weigh(1.0));
}

#ifdef HARNESS
BENCHMARK(BM_lookup)->MinTime(0.1);
BENCHMARK(BM_weigh)->MinTime(0.2);
BENCHMARK_MAIN();
#else
int main() {
    for (int i = 0; i < 40000; i++) {
        benchmark::DoNotOptimize(table.weigh(1.0 * i));
        for (int key = 0; key < 2000; key += 400) benchmark::DoNotOptimize(table.find(key));
    }
}
#endif
"""
PYTHON = """\
import time

import tokens


def hottest():
    total = 0
    for number in range(3_000_000):
        total += number
    return total


def weigh(size):
    total = 0
    for number in range(size):
        total += number
    return total


class Reader:
    def split(self):
        return [str(number) for number in range(100_000)]

    def parse(self):
        return weigh(400_000)


hottest()
Reader().split()
Reader().parse()
tokens.scan()
"""
TOKENS = "def scan():\n    for number in range(%d):\n        number += 1\n"
SUITE = """\
import mylib


class Steps:
    repeat = (3, 3, 1.0)
    warmup_time = 0.02
    rounds = 1
    sample_time = 0.05

    def time_read(self):
        mylib.hottest()
        mylib.decode()

    def time_other(self):
        mylib.hottest()
"""
WORK = """\
def hottest():
    for number in range(60_000):
        number += 1


def decode():
    for number in range(10_000):
        number += 1
"""
LINEAR = (
    "std::lower_bound(keys.begin(), keys.end(), key)",
    "std::find(keys.begin(), keys.end(), key)",
)


@dataclass
class Planted:
    guilty: str
    before: dict
    after: dict
    entry: dict
    build: str = ""
    is_changed: bool = True
    dependency: str = ""

    def commit_to(self, project):
        """Return the two commits."""
        ends = project.repo.commit(self.before), project.repo.commit(self.after, subject="Tidy up")
        build = {"build": {"command": self.build}} if self.build else {}
        project.configure(benchmarks=[{"name": "bench"} | self.entry], **build)
        return ends


def edited(guilty, file, text, edits, entry, build="", others=None, **facts):
    new = text
    for old, replacement in zip(edits[::2], edits[1::2], strict=True):
        assert old in new
        new = new.replace(old, replacement)
    return Planted(guilty, {file: text} | (others or {}), {file: new}, entry, build, **facts)


def in_c(guilty, *edits, text=C, flags="-O2 -g", **facts):
    entry = {"command": "./bench {output_dir}/results.json"}
    return edited(
        guilty, "src/bench.c", text, edits, entry, f"cc {flags} src/bench.c -o bench", **facts
    )


def in_cpp(guilty, *edits, flags=""):
    entry = {"command": "./bench --benchmark_out={output_dir}/results.json"}
    return edited(
        guilty, "bench.cpp", CPP, edits, entry, f"c++ -O2 -g bench.cpp -o bench -lbenchmark {flags}"
    )


def package(version, size):
    metadata = f"Metadata-Version: 2.1\nName: tokens\nVersion: {version}\n"
    top = f"wheels/{version}"
    files = {f"{top}/tokens/__init__.py": TOKENS % size, "requirement": version}
    return files | {f"{top}/tokens-{version}.dist-info/METADATA": metadata}


RUN_PYTHON = {"command": "PYTHONPATH=env/site-packages python3 bench.py"}
INSTALL = "mkdir env && mv wheels/$(< requirement) env/site-packages && rm -r wheels"


def in_python(guilty, *edits, **facts):
    return edited(
        guilty, "bench.py", PYTHON, edits, RUN_PYTHON, INSTALL, package("1.0", 200_000), **facts
    )


PLANTED = {
    "C, the hottest function": in_c("hottest", "i < 30000", "i < 45000"),
    "C, not the hottest": in_c("checksum", "i < 3000;", "i < 15000;"),
    "C, a callee that the commit left alone": in_c(
        "mix", "mix(4000)", "mix(20000)", is_changed=False
    ),
    "C, an inlined function": in_c("tidy", "i < 500", "i < 12000"),
    "C, without debug information": in_c("checksum", "i < 3000;", "i < 15000;", flags="-O2"),
    "C, while the hottest is renamed": in_c(
        "checksum", "i < 3000;", "i < 15000;", "hottest", "main_work"
    ),
    "C, run for a fixed time": in_c("checksum", "i < 3000;", "i < 15000;", text=FIXED_TIME),
    "C, an upgraded shared library": Planted(
        "dependency",
        {"bench.c": WITH_LIBRARY, "dep-1.c": LIBRARY % 1, "dep-2.c": LIBRARY % 5, "version": "1"},
        {"version": "2"},
        {"command": "LD_LIBRARY_PATH=. ./bench"},
        "v=$(< version); cc -O2 -shared -fPIC dep-$v.c -o libdep.so.$v && ln -s libdep.so.$v "
        "libdep.so && cc -O2 -g bench.c -o bench -L. -ldep",
        is_changed=False,
        dependency="libdep.so",
    ),
    "C++, a method": in_cpp("lookup::Table::find", *LINEAR),
    "C++, one of two Google Benchmarks": in_cpp("lookup::Table::find", *LINEAR, flags="-DHARNESS"),
    "Python, not the hottest": in_python("Reader.split", "100_000", "700_000"),
    "Python, a callee that the commit left alone": in_python(
        "weigh", "400_000", "2_400_000", is_changed=False
    ),
    "Python, an upgraded package": Planted(
        "scan",
        {"bench.py": PYTHON} | package("2.0", 2_400_000) | package("1.0", 200_000),
        {"requirement": "2.0"},
        RUN_PYTHON,
        INSTALL,
        is_changed=False,
        dependency="tokens",
    ),
    "Python, an asv suite": edited(
        "decode",
        "mylib.py",
        WORK,
        ("10_000", "50_000"),
        {"asv": "asv.conf.json"},
        others=asv_project.suite_files({"steps": SUITE}),
    ),
}
