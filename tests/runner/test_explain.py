"""Explaining two commits. The quick tests' commands write their own, exact profiles."""

import json
import subprocess
import sys
from os.path import exists

import pytest

from perftrail.analysis.comparison.render import markdown
from perftrail.analysis.explanation.render import FORMATS
from perftrail.model.explanation import Dependency
from perftrail.model.profile import NO_SYMBOL
from perftrail.runner.explain.py_spy import PySpyRecording
from tests.helpers import entry, files_with, wrap_program
from tests.planted import PLANTED, in_c
from tests.rigs import require
from tests.scripted import costing

KERNELS = 'Time (%),Total Time (ns),Instances,Name\n1,90000000,9,gemm\n1,{}000000,9,"{}"\n'
SOFTMAX = "void softmax_rows<(int)4>(const float *, float *)"
SOURCE = "__global__ void softmax_rows(const float *in, float *out) {{\n    out[0] = {};\n}}\n"
COPIES = "cp kernels.csv {output_dir}"


def commit_kernels(scripted, *costs, name=SOFTMAX):
    for cost in costs:
        files = {"kernels.csv": KERNELS.format(cost, name), "src/attention.cu": SOURCE.format(cost)}
        files |= {"cost": f"{90 + cost}\n", "n": str(len(scripted.commits))}
        scripted.commits.append(scripted.project.repo.commit(files, subject="Fuse the mask"))
    return scripted.configure(benchmarks=[costing(before=COPIES, profiler="auto")])


def test_a_kernel_is_named_with_the_lines_that_the_commit_changed_in_it(scripted):
    (case,) = cases = commit_kernels(scripted, 1100, 2900).explain()
    (kernel,) = case.explanation.kernels
    assert (kernel.name, kernel.before, kernel.after) == (SOFTMAX, *map(pytest.approx, (1.1, 2.9)))
    assert FORMATS["table"](cases).split("\n")[:2] == [
        f'bench/t is 2.51 times slower since {scripted.commits[1][:8]} "Fuse the mask"',
        "100% of that is in softmax_rows (src/attention.cu, changed by this commit): "
        "1.10 s -> 2.90 s",
    ]
    assert "-    out[0] = 1100;\n+    out[0] = 2900;" in kernel.lines
    stored = sorted(
        path.name for path in scripted.project.folder.runs.rglob("*.*") if path.is_file()
    )
    assert set(stored) == {"build.log", "run.log", "report.json", "profile.folded"}


def test_identical_sides_name_nothing(scripted):
    (case,) = commit_kernels(scripted, 11, 11).explain()
    assert (case.explanation.rows, case.explanation.dependencies) == ([], ())
    assert case.explanation.summary.startswith("No function or kernel is slower")


def test_a_night_explains_its_culprit_once_and_in_the_job_that_confirmed_it(
    scripted, project, cli, slack
):
    project.usual_keys = {"publish": {"webhook": "${HOOK}"}}
    commit_kernels(scripted, *[1100] * 5, *[2900] * 3).is_on_cluster = True
    assert "1 explanation" in scripted.measure(0, 1, 2, 7).investigate()
    assert len(scripted.waves) == 1
    (change,) = scripted.changes()
    assert [(row["name"], row["changed"]) for row in change["explanation"]] == [(SOFTMAX, True)]
    project.publish("webhook")
    for text in (change["explanation_summary"], cli("status"), json.dumps(slack.messages)):
        assert "in softmax_rows (src/attention.cu, changed by this commit)" in text
    assert "softmax_rows" in project.folder.front_page.read_text()
    assert "Investigated" not in scripted.investigate()


def test_an_explanation_can_be_turned_off_and_made_up_for_later(scripted):
    commit_kernels(scripted, *[1100] * 3, 2900).measure(0, 1, 2, 3).investigate(explain=False)
    (change,) = scripted.changes()
    assert (change["culprit"], change["explanation"]) == (scripted.commits[3], None)
    scripted.explain(2, 3, budget=1e-6)
    assert "The budget ended" in scripted.changes()[0]["explanation_summary"]
    scripted.investigate()
    assert scripted.changes()[0]["explanation"][0]["name"] == SOFTMAX


def test_a_comparison_for_a_pull_request_says_why(scripted):
    result = commit_kernels(scripted, 1100, 2900).compare(explains=True)
    assert "softmax\\_rows (src/attention.cu" in markdown(result)
    assert [row.outcome for row in result.rows] == ["worse"]


def test_names_stay_text_and_secrets_stay_out(scripted, project, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "made-up-token")
    commit_kernels(scripted, 1100, 2900, name="<img src=x> @all \x1b[2J made-up-token | `x`")
    cases = scripted.explain()
    assert "\x1b" not in FORMATS["table"](cases)
    assert "\\<img src=x\\> @&#8203;all" in FORMATS["markdown"](cases)
    assert files_with(b"made-up", project.folder.results) == []


def test_a_capture_of_nsight_is_never_stored(project):
    files = "echo a > r.nsys-rep; echo TARGET_INFO_SYSTEM_ENV > r.sqlite; echo b > own.sqlite"
    report = project.one_run(f"cd {{output_dir}}; {files}")
    assert [path.name for path in project.place_of(report).glob("output/*")] == ["own.sqlite"]
    assert ["Nsight stores the environment" in note for note in report.notes] == [True, True]


NSYS = """
for word; do case $word in --output=*) out=${word#*=};; esac; done
if [[ $1 == stats ]]; then cp kernels.csv "${out}_cuda_gpu_kern_sum.csv"; exit; fi
while [[ $1 == profile || $1 == --* ]]; do shift; done
env > "$out.nsys-rep"; echo "$out.nsys-rep" >> "$0.captures"; exec "$@"
"""


def test_on_a_gpu_nsys_gives_the_kernels_and_the_telemetry_is_beside_them(
    scripted, project, nvml, tmp_path, monkeypatch
):
    wrap_program("nsys", NSYS, tmp_path, monkeypatch)
    spend = 'echo $(( $(< "$STAND_IN/energy") + cost )) > "$STAND_IN/energy"'
    nvml.set(energy=0)
    benchmarks = [costing(before=spend, profiler="auto", telemetry=True)]
    commit_kernels(scripted, 1100, 2900).configure(
        benchmarks=benchmarks, machines={"m": {"gpus": 1}}
    )
    (case,) = cases = scripted.explain()
    assert (case.explanation.profiler, case.explanation.kernels[0].name) == ("nsys", SOFTMAX)
    assert "gpu_energy " in FORMATS["table"](cases)
    captures = (tmp_path / "wrappers/nsys.captures").read_text().split()
    assert (len(captures), list(filter(exists, captures))) == (8, [])


@pytest.mark.parametrize(
    ("profiler", "remedy"),
    [
        (
            "perf",
            "perf could not sample (Access denied). Ask for `sysctl kernel.perf_event_paranoid",
        ),
        ("nsys", "`nsys` is not on PATH. Install Nsight Systems"),
        ("files", "The command wrote no profile. Have it write"),
        ("none", "`profiler: none`"),
    ],
)
def test_a_profiler_that_cannot_run_costs_only_the_explanation(
    scripted, tmp_path, monkeypatch, profiler, remedy
):
    wrap_program("perf", "echo Access denied >&2; exit 255", tmp_path, monkeypatch)
    scripted.add([10, 10, 10, 20]).configure(benchmarks=[costing(profiler=profiler)])
    assert remedy in scripted.explain()[0].explanation.summary
    scripted.measure(0, 1, 2, 3).investigate()
    (change,) = scripted.changes()
    assert (change["culprit"], change["explanation"]) == (scripted.commits[3], None)
    assert profiler == "none" or remedy in change["explanation_summary"]


def test_a_side_that_fails_is_named(scripted):
    (case,) = (
        scripted.add([10, "broken"]).configure(benchmarks=[costing(profiler="auto")]).explain()
    )
    assert f"`build_failed` at {scripted.commits[1][:8]}" in case.explanation.summary


def test_a_submodule_that_moved_is_listed(scripted, repo, tmp_path):
    inner = type(repo)(tmp_path / "inner")
    old = inner.commit()
    repo.git("submodule", "add", "--quiet", str(inner.path), "vendor/inner")
    commit_kernels(scripted, 11)
    new = inner.commit()
    repo.git("submodule", "update", "--quiet", "--remote")
    (case,) = commit_kernels(scripted, 11).explain()
    assert case.explanation.dependencies == (Dependency("vendor/inner", old, new, "submodule"),)


def explained(scripted, planted):
    require("perf")
    scripted.commits += planted.commit_to(scripted.project)
    return scripted.explain()[0].explanation


@pytest.mark.slow
@pytest.mark.parametrize("title", ["C, an upgraded shared library", "Python, an upgraded package"])
def test_real_profilers_find_the_function_and_its_dependency(scripted, title):
    explanation = explained(scripted, planted := PLANTED[title])
    top = explanation.functions[0]
    assert (top.name, top.changed, top.dependency) == (planted.guilty, False, planted.dependency)
    assert [dependency.name for dependency in explanation.dependencies] == [planted.dependency]


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.parametrize("title", PLANTED)
def test_each_planted_regression_is_found(scripted, title):
    top = explained(scripted, planted := PLANTED[title]).functions[0]
    assert (top.name, top.changed) == (planted.guilty, planted.is_changed)


@pytest.mark.slow
@pytest.mark.long
def test_a_stripped_program_gets_a_remedy(scripted):
    explanation = explained(scripted, in_c("", "i < 30000", "i < 90000", flags="-O2 -s"))
    assert explanation.functions[0].name == NO_SYMBOL
    assert explanation.summary.endswith("Build it with -g, and do not strip it")


@pytest.mark.slow
def test_a_name_with_a_line_break_does_not_end_py_spys_profile():
    script = """import time
def work():
    while time.process_time() < 0.5: pass
work.__code__ = work.__code__.replace(co_name="a\\nb", co_qualname="a\\nb")
work()"""
    recording = PySpyRecording(0.5)
    program = subprocess.Popen([sys.executable, "-c", script])
    with recording.attached_to(program.pid):
        program.wait()
    assert recording.profile().seconds > 0


def test_a_sleep_is_said_to_be_waiting(scripted):
    command = "sleep $(< cost); echo 'main;work 100' > {output_dir}/stacks"
    (case,) = scripted.add([0, 0.2]).configure(benchmarks=[entry(command)]).explain()
    assert case.explanation.rows == []
    assert "the time went to waiting" in case.explanation.summary
