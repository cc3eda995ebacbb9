"""The site in Chromium, on histories where machines and variants come and go."""

import csv
import re
from datetime import timedelta
from itertools import pairwise
from pathlib import Path

import pytest
from playwright.sync_api import Locator, expect

from perftrail.analysis.noise import Margin
from perftrail.model.units import format_size
from tests.helpers import START, entry, imported, writes
from tests.rigs.browser import PHONE, rows_of
from tests.scripted import costing
from tests.synthetic import level

pytestmark = pytest.mark.slow

PLACES = {
    ("new", "py2"): range(20, 60),
    ("new", "py1"): range(0, 50, 2),
    ("old", "py1"): range(9),
    ("gone", "py1"): range(9, 16, 2),
}


@pytest.fixture
def untidy(scripted, project, cli):
    """60 commits, measured as PLACES says. `parse` doubles at the 40th, and `scan` at the 30th."""
    scripted.add([1] * 60)
    rows = []
    for place, numbers in PLACES.items():
        for at, noise in zip(numbers, level(1, len(numbers)), strict=True):
            start = scripted.commits[at], *place
            rows.append(
                (*start, "parse", '{"n": 1, "k": "é"}', "ms", "ok", noise * (1 + (at >= 40)))
            )
            rows.append((*start, "scan", "{}", "GB/s", "ok", noise * (1 if at < 30 else 0.25)))
    imported(cli, project, rows)
    return scripted.commits


def shown_commits(page):
    script = """plot => { const [from, to] = plot.layout.xaxis.range;
        const {x, hovertext} = plot.data.find(trace => trace.mode === "lines+markers");
        return hovertext.filter((_, at) => from <= x[at] && x[at] <= to) }"""
    return [int(text.split()[-1]) for text in page.locator(".plot").first.evaluate(script)]


def test_what_a_side_did_not_measure_is_not_called_removed(untidy, visit):
    browser = visit()
    page = browser.open(f"compare.html#a={untidy[44]}&b={untidy[55]}")
    expect(page.locator(".note")).to_contain_text("B has no runs on 1 variant (new · py1)")
    expect(page.locator(".tiles")).to_contain_text("not measured2same2")
    page.locator(".note a").click()
    expect(page.locator(".tiles")).to_contain_text("same4")
    assert f"b={untidy[48]}" in page.url

    page.get_by_label("Machine").first.select_option("old")
    page.get_by_label("Machine").last.select_option("new")
    expect(page.locator(".tiles")).to_contain_text("same2")
    assert f"a={untidy[8]}&b={untidy[8]}" in page.url
    page.get_by_label("Machine").last.select_option("gone")
    expect(page.locator(".note")).to_contain_text("no commit in common")
    expect(page.locator(".tiles")).to_have_text("not measured2")


def test_a_zoom_keeps_its_commits_through_an_overlay_and_a_backfill(untidy, project, cli, visit):
    browser = visit()
    browser.open("benchmarks.html#variant=py2")
    page = browser.follow("parse")
    for _ in range(3):
        page.get_by_role("button", name="Zoom in").click()
    zoomed, address = shown_commits(page), page.url.rpartition("/")[2]
    assert zoomed == list(range(zoomed[0], 60))
    assert f"from={untidy[zoomed[0]][:12]}" in address
    for is_checked, names in ((True, 2), (False, 0)):
        page.get_by_label("new · py1").set_checked(is_checked)
        expect(page.locator(".legendtext", has_text="py")).to_have_count(names)
        assert shown_commits(page) == zoomed
    imported(
        cli, project, [(untidy[3], "new", "py2", "parse", '{"n": 1, "k": "é"}', "ms", "ok", 1)]
    )
    assert shown_commits(browser.open(address)) == zoomed

    page.get_by_label("Scale").select_option("log")
    ticks = page.locator(".plot").first.locator(".ytick text")
    expect(ticks.first).to_contain_text("ms")
    assert all(text.strip().endswith("ms") for text in ticks.all_text_contents())
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    rows = list(csv.DictReader(Path(download.value.path()).read_text().splitlines()))
    history = [{key: row[key] for key in rows[0]} for row in project.history("value")]
    assert len(rows) == 41
    assert [row for row in rows if row not in history] == []


def test_ended_series_come_last_and_changes_open_on_what_is_open(untidy, visit):
    browser = visit(**PHONE)
    page = browser.open("index.html")
    expect(page.locator("h1")).to_have_text("2 open regressions")
    expect(page.locator("article").first).to_contain_text("times slower")
    expect(page.locator("main")).to_contain_text("No longer measured: gone")
    assert page.evaluate("document.documentElement.scrollHeight") < 3 * 700
    browser.open("benchmarks.html")
    expect(rows_of(page)).to_have_text([re.compile("regression")] * 2 + [re.compile("ended")] * 6)

    browser.open("changes.html")
    expect(rows_of(page)).to_have_count(2)
    for search, count in (
        (untidy[40], 2),
        (untidy[40][:12], 2),
        (untidy[29][:7], 2),
        (untidy[5], 0),
    ):
        page.get_by_label("Search").fill(search)
        expect(rows_of(page)).to_have_count(count)
    expect(rows_of(browser.open("changes.html#state=all&series=ended"))).to_have_count(2)
    expect(rows_of(browser.open("changes.html#state=all&until=2025-12-31"))).to_have_count(0)
    expect(rows_of(browser.open("changes.html#state=all&since=2026-01-01"))).to_have_count(4)
    browser.follow("scan")
    expect(page.locator("main")).not_to_contain_text("perftrail bisect")


def test_a_commit_has_a_page_and_a_blocked_file_a_message(untidy, project, visit):
    browser = visit()
    browser.open("index.html")
    page = browser.follow(untidy[30][:8])
    expect(page.locator("h1")).to_have_text(f"Commit {untidy[30][:8]}")
    results = page.locator("section", has_text="Against what each case")
    expect(results.locator(".tiles")).to_contain_text("worse2better0same2")
    expect(results.locator(".lead")).to_contain_text(re.compile(f"{untidy[28][:8]}"))
    expect(results.locator(".lead")).to_contain_text(re.compile(f"{untidy[29][:8]}"))
    expect(browser.open(f"commit.html#id={untidy[17]}").locator(".lead")).to_contain_text(
        "not been"
    )

    (project.folder.site / f"data/revisions/{untidy[50]}.js").unlink()
    (project.folder.site / "assets/plotly.min.js").unlink()
    browser.open(f"compare.html#a={untidy[21]}&b={untidy[51]}")
    expect(rows_of(page)).to_have_count(2)
    page.get_by_label("Commit").last.select_option(untidy[50])
    expect(page.get_by_role("alert")).to_contain_text("could not be loaded")
    expect(rows_of(page)).to_have_count(0)
    browser.open("benchmarks.html")
    expect(browser.follow("parse").get_by_role("alert")).to_contain_text("plotly.min.js could not")
    browser.faults[:] = [fault for fault in browser.faults if "ERR_FILE_NOT_FOUND" not in fault]


def test_a_bisected_culprit_shows_its_own_comparison_date_and_run(
    scripted, project, repo, cli, visit
):
    commits = [
        repo.commit({"cost": f"{10 if day < 6 else 15}\n"}, when=START + timedelta(days=day))
        for day in range(9)
    ]
    scripted.commits = commits
    scripted.measure(0, 1, 2, 8).investigate()
    cli("report")
    browser, culprit = visit(), commits[6]
    expect(browser.open("index.html").locator("article")).to_contain_text("2026-01-07")
    browser.page.locator("article").get_by_role("link", name="Compare").click()
    expect(browser.page.locator("section", has_text="in turns")).to_contain_text("its parent")
    page = browser.open(f"compare.html#b={culprit[:8]}")
    expect(rows_of(page)).to_have_text([re.compile(f"worse{commits[5][:8]}its parent.*\\+50%")])
    browser.open("changes.html")
    browser.follow("bench/t")
    for link in page.get_by_role("link", name=re.compile(r"\d rounds?")).all():
        after = link.locator("xpath=ancestor::tr").locator("code").nth(1).get_attribute("title")
        assert after[:12] in link.get_attribute("href")
    expect(browser.follow(culprit[:8]).locator("main")).to_contain_text("Measured in turns")


def test_a_failure_leads_to_its_log_and_to_no_command_that_never_ran(scripted, project, cli, visit):
    some_fail = entry(writes('[{"name": "a", "value": NaN}]'), "some")
    scripted.add([1, 1, "broken", 1]).configure(benchmarks=[costing(), some_fail]).measure(
        0, 1, 2, 3
    )
    cli("report")
    browser = visit()
    browser.open("changes.html")
    page = browser.follow("The build's log")
    expect(page.locator("section", has_text="Failures").locator("h3")).to_have_text(
        "The build, which stops 2 runs"
    )
    browser.follow("The build, which")
    expect(page.locator("h2").first).to_have_text("Logs and files")
    expect(page.get_by_role("region", name="The build that failed")).to_contain_text("!= broken")
    expect(page.locator("main")).not_to_contain_text("results.json")
    expect(page.locator(".command pre")).to_have_text([re.compile("^perftrail run")])
    browser.open(f"commit.html#id={scripted.commits[3]}")
    expect(browser.follow("some").locator(".lead .badge")).to_have_text("1 of 5 results failed")


def test_branches_rewritten_commits_and_excluded_runs_are_drawn_apart(
    synthetic, project, cli, visit
):
    synthetic.add(level(1, 8))
    project.repo.git("branch", "next")
    synthetic.branch = "next"
    synthetic.add(level(3, 2))
    synthetic.branch = "main"
    synthetic.add(level(1, 2)).rebase(1, squash=True).add(level(1, 1))
    cli("ack", synthetic.runs[2], "--exclude")
    browser = visit()
    browser.open("benchmarks.html#branch=main")
    page = browser.follow("bench/t")
    assert browser.traces()["left out"]["x"] == [2, 9]
    for text in ("excluded in the triage file", "force-pushed away"):
        page.get_by_label("Search").fill("story 2" if "excl" in text else "story 11")
        expect(page.locator("section", has_text="Runs").last).to_contain_text(text)
    page.get_by_label("next").check()
    expect(page.locator(".legend")).to_contain_text("next")
    assert browser.traces()["next"]["y"][-1] == pytest.approx(3, rel=0.02)


def test_nights_without_a_repository_with_values_around_zero(project, cli, no_plots, visit):
    project.configure(repo=None)
    values = [-2, -2, -2, -2, 0, 0, 0, 0, 3, 3, 3, 3]
    lines = (f"2026-02-{day:02},gain,{value},dB,higher\n" for day, value in enumerate(values, 1))
    (project.root / "past.csv").write_text("date,benchmark,value,unit,better\n" + "".join(lines))
    cli("import", "past.csv")
    browser = visit(**PHONE)
    browser.open("benchmarks.html")
    page = browser.follow("gain")
    assert browser.traces()["runs"]["y"] == values
    expect(page.get_by_label("Scale")).not_to_contain_text("Logarithmic")
    labels = page.locator(".plot .textpoint text").filter(has_text=re.compile(r"\S")).all()
    boxes = sorted((box["x"], box["x"] + box["width"]) for box in map(Locator.bounding_box, labels))
    assert boxes
    assert all(left[1] < right[0] for left, right in pairwise(boxes))
    for a, b, expected in (
        ("04", "05", "better.*\\+100%"),
        ("05", "09", "better.*from zero"),
        ("09", "01", "worse.*-167%"),
    ):
        browser.open(f"compare.html#a=202602{a}T000000Z&b=202602{b}T000000Z")
        expect(rows_of(page)).to_have_text([re.compile(expected)])
    browser.open("commit.html#id=20260205T000000Z")
    expect(page.locator("h1")).to_have_text("2026-02-05 00:00 UTC")
    assert browser.obstacles() == []


def test_the_browser_judges_and_writes_a_difference_as_python_does(synthetic, cli, visit):
    synthetic.add([1])
    cli("report")
    page = visit().open("compare.html")
    ratios = (0.001, 0.5, 0.501, 1, 1.04, 1.996, 148.2, 12345, -2)
    kinds = [(unit, better) for unit in ("s", "B/s", "B") for better in ("lower", "higher")]
    sizes = [
        {"ratio": r, "before": b, "unit": u, "better": d}
        for r in ratios
        for b in (2, -2)
        for u, d in kinds
    ]
    assert page.evaluate("all => all.map(format.size)", sizes) == [
        format_size(s["ratio"], s["before"], s["unit"], is_lower_better=s["better"] == "lower")
        for s in sizes
    ]
    values = (-1, 0, 0.1, 1, 1.02, 1.1, 1.3)
    pairs = [(m, a, b) for m in ((0, 0), (0.02, 0), (0.1, 0.3)) for a in values for b in values]
    judged = page.evaluate("all => all.map(one => verdicts.isExceeded(...one))", pairs)
    assert judged == [Margin(*margin).is_exceeded(a, b) for margin, a, b in pairs]
