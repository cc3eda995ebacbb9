"""These tests read the static pages. end_to_end/test_dashboard.py tests those drawn by scripts."""

import json
import re
from html.parser import HTMLParser
from urllib.parse import unquote, urlparse

import pytest

from perftrail.site.derive import derive_all
from perftrail.site.names import ShortNames
from tests.helpers import entry
from tests.scripted import costing
from tests.synthetic import level

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_plots")]

HOSTILE = '"><script>alert(1)</script>{{7*7}}'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.links, self.words = [], []
        self.feed(path.read_text())
        self.text = " ".join(self.words)

    def handle_starttag(self, tag, attributes):
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.words += data.split()


def pages(project):
    derive_all(project.plan().history, project.folder)
    return {path.name: Page(path) for path in project.folder.site.glob("*.html")}


def test_a_machine_page_has_latest_value_and_average(project, repo):
    for value in (1, 2, 6):
        repo.commit({"out": json.dumps([{"name": "parse", "value": value, "unit": "ms"}])})
    entries = [entry("cp out {output_dir}/results.json"), entry("exit 3", "bad", machines="b")]
    project.configure(select="all", machines={"a": None, "b": None}, benchmarks=entries).work()
    site = pages(project)
    assert "bench/parse 6.00 ms 3.00 ms" in site["machine-a.html"].text
    assert "failed exit status 3" in site["index.html"].text
    assert "exit status 3" not in site["machine-a.html"].text


def test_names_are_inert_and_every_link_leads_somewhere(project, repo):
    repo.commit(subject=HOSTILE)
    entries = [entry("exit 1", HOSTILE, matrix={"p": [HOSTILE]})]
    project.configure(name=HOSTILE, machines={HOSTILE: None}, benchmarks=entries).work()
    site = pages(project)
    links = {urlparse(link).path for page in site.values() for link in page.links} - {","}
    assert {link.rpartition(".")[2] for link in links} >= {"log", "json", "png", "csv", "html"}
    assert [link for link in links if not (project.folder.site / unquote(link)).exists()] == []
    assert not any("<script>" in path.read_text() for path in project.folder.site.glob("*.html"))
    assert f"{HOSTILE} [p={HOSTILE}]" in site["index.html"].text


def test_a_commit_lost_to_a_force_push_is_labelled(project, repo):
    base, lost = repo.commits(2)
    project.work(select="all")
    repo.git("reset", "--hard", base)
    assert f"{lost[:8]} not on main: force-pushed" in pages(project)["machine-default.html"].text


def test_a_deleted_branch_is_labelled_and_no_longer_counts_as_failing(project, repo):
    repo.commit()
    repo.git("switch", "-qc", "experiment")
    project.one_run("exit 3")
    assert "exit status 3" in pages(project)["index.html"].text
    repo.git("switch", "-q", "main")
    repo.git("branch", "-D", "experiment")
    site = pages(project)
    assert "experiment (deleted branch)" in site["machine-default.html"].text
    assert "exit status 3" not in site["index.html"].text


def test_an_empty_store_has_a_site_too(project):
    project.configure(repo=None)
    assert "Nothing has been measured yet" in pages(project)["index.html"].text


def test_the_verdict_is_good_only_with_enough_runs(synthetic, project):
    synthetic.add(level(1, 3))
    assert "Too few runs for a verdict" in pages(project)["index.html"].text
    synthetic.add(level(1, 1))
    assert "No open regression, and nothing is failing" in pages(project)["index.html"].text


def test_regressions_are_grouped_by_commit_with_the_largest_first(synthetic, project):
    for a, b, count in ((1, 1, 4), (1.5, 1.2, 4), (1.5, 6, 4)):
        synthetic.add([{"a": a * noise, "b": b * noise} for noise in level(1, count)])
    text = pages(project)["index.html"].text
    order = [
        "2 open regressions",
        "2 worse",
        "story 8",
        "5 times slower",
        "story 4",
        "+50%",
        "+20%",
    ]
    assert sorted(order, key=text.index) == order


def test_beyond_max_plots_only_open_changes_are_drawn(synthetic, project):
    synthetic.add([{"a": 1, "b": 1}] * 4 + [{"a": 1, "b": 2}] * 2)
    for limit, names in ((3, ["bench", "bench-a", "bench-b"]), (2, ["bench-b"]), (0, [])):
        synthetic.configure(site={"max_plots": limit})
        pages(project)
        assert sorted(p.name.split(".")[0] for p in project.folder.plots.rglob("*.png")) == names


def test_outdated_files_go_and_the_users_own_stay(synthetic, project):
    synthetic.add(level(1, 2))
    pages(project)
    for name in ("data/series.9.js", "CNAME"):
        (project.folder.site / name).touch()
    pages(project)
    assert not (project.folder.site / "data/series.9.js").exists()
    assert (project.folder.site / "CNAME").exists()


def headline(project):
    pages(project)
    return re.search("<h1>(.*)</h1>", project.folder.front_page.read_text())[1]


def test_a_broken_build_is_one_failure_until_it_is_acknowledged(scripted, project, cli):
    entries = [costing(name) for name in "abc"]
    scripted.add([1, 1, 1, 1]).configure(benchmarks=entries).measure(0, 1, 2, 3)
    scripted.add(["broken"]).configure(benchmarks=[*entries, costing("new")]).measure(4)
    assert headline(project) == "1 failure"
    text = pages(project)["index.html"].text
    assert "The build fails , which stops 3 cases" in text
    cli("ack", re.search(r"perftrail ack (\w+)", text)[1])
    assert headline(project) == "No open regression"


def test_a_benchmark_that_never_worked_is_a_failure_unless_it_is_muted(scripted, project, cli):
    entries = [costing(), entry("exit 3", "bad", matrix={"n": [1, 2]})]
    scripted.add([1] * 4).configure(benchmarks=entries).measure(0, 1, 2, 3)
    assert headline(project) == "1 failure"
    cli("ack", "bad", "--mute")
    assert headline(project) == "No open regression"


def test_a_card_has_the_cost_today_and_the_next_action(scripted, project):
    scripted.add([1] * 5 + [200] * 4 + [148] * 4).measure(0, 1, 2, 3, *range(6, 13))
    text = pages(project)["index.html"].text
    assert "148 times slower 1.00 s → 148 s today" in text
    assert f"perftrail bisect {scripted.commits[3][:12]} {scripted.commits[6][:12]}" in text


def test_long_names_keep_the_part_in_which_they_differ():
    names = [f"suite/{'a' * 150}{middle}{'b' * 150} [n={n}]" for middle in "XY" for n in (1, 2)]
    shortened = list(map(ShortNames(names[::2]), names[::2]))
    assert ["X" in shortened[0], "Y" in shortened[1], len(shortened[0]) < 120] == [True] * 3
    assert ShortNames(names)(names[1]).endswith("b [n=2]")


def test_templates_can_be_overridden_and_the_site_survives_a_faulty_one(synthetic, project, cli):
    custom = project.root / "config/templates"
    custom.mkdir()
    (custom / "custom.css").write_text("body { color: teal }")
    template = '{% extends "perftrail/base.html" %}\n{% block footer %}WHAT{% endblock %}'
    (custom / "base.html").write_text(
        template.replace("WHAT", "Ask the {{ project }} team"), "utf-16"
    )
    synthetic.add(level(1, 2))
    site = pages(project)
    assert all("Ask the the repo team" in page.text for page in site.values())
    assert (project.folder.site / "assets/custom.css").exists()

    (custom / "base.html").write_text(template.replace("WHAT", "{{ nothing }}"))
    assert "behind the store" in cli("status")
    assert "base.html, line 2: 'nothing' is undefined" in cli("report")
    assert "base.html, line 2" in project.folder.front_page.read_text()
    (custom / "base.html").write_text("\n{% if %}")
    assert "site.templates: base.html, line 2" in cli("check", expect=2)
