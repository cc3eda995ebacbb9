"""The site in Chromium, from file://. Any console error or outside request fails a test."""

import csv
import json
import re
import shlex
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest
from playwright.sync_api import expect

from perftrail.model.units import format_value
from tests.helpers import entry, imported
from tests.rigs.browser import PHONE, rows_of
from tests.rigs.gpus import asked
from tests.scripted import costing
from tests.synthetic import level

pytestmark = pytest.mark.slow

HOSTILE = "<img src=x onerror=alert(1)></script>'\"\\{{7*7}}%{x}&amp;"


@pytest.fixture
def fleet(scripted, project, repo, cli):
    """24 commits. `train` gets 30% slower at the 16th, and fails at the 6th; `copy` is steady."""
    scripted.add([1] * 24)
    repo.git("tag", "v1.0", scripted.commits[10])
    repo.git("remote", "add", "origin", "git@forge.example.org:team/lib.git")
    rows = []
    for gpus in (2, 8):
        for variant, factor in (("release", 1), ("checked", 2)):
            for at, (commit, noise) in enumerate(
                zip(scripted.commits, level(factor, 24), strict=True)
            ):
                where = commit, f"{gpus}-GPU", variant
                status = {5: "failed", 7: "skipped"}.get(at, "ok")
                for size in (1, 4):
                    value = noise * size / gpus * (1.3 if at >= 15 else 1) if status == "ok" else ""
                    rows.append((*where, "train", json.dumps({"size": size}), "ms", status, value))
                rows.append((*where, "copy", "{}", "GB/s", "ok", 3.1 * noise / factor))
    imported(cli, project, rows)
    return scripted.commits


def open_train(browser):
    browser.open("benchmarks.html#machine=2-GPU&variant=release&param=size%3D1")
    return browser.follow("train [size=1]")


def test_from_the_verdict_to_the_evidence_and_the_command_that_settles_it(scripted, cli, visit):
    scripted.add([10] * 5 + [15] * 4).measure(0, 1, 2, 8).investigate()
    cli("report")
    browser = visit()
    page = browser.open("index.html")
    expect(page.locator("h1")).to_have_text("1 open regression")
    for text in ("lab 5", f"Culprit {scripted.commits[5][:8]} by dev 5", "confirmed", "+50%"):
        expect(page.locator("article")).to_contain_text(text)
    browser.follow("bench/t")
    culprit = rows_of(page).filter(has_text="culprit")
    expect(culprit).to_contain_text(f"{scripted.commits[4][:8]} → {scripted.commits[5][:8]}")
    page.locator("section", has_text="Decide").get_by_role("button", name="Copy").first.click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    copied = page.evaluate("getSelection().toString()")
    browser.follow("3 rounds")
    expect(page.locator("main")).to_contain_text("In turns with")

    cli(*copied.split()[1:])
    expect(browser.open("index.html").locator("h1")).to_contain_text("No open regression")


def test_a_change_shows_its_explanation_as_a_table_and_a_flame_graph(scripted, project, cli, visit):
    name = HOSTILE.replace(";", "")
    (project.root / "name").write_text(name)
    stacks = (
        'printf "main;hot 900\\nmain;%s %s00\\n" "$(< {root}/name)" $cost > {output_dir}/stacks'
    )
    scripted.add([1, 1, 1, 5]).configure(benchmarks=[costing(before=stacks, profiler="auto")])
    scripted.measure(0, 1, 2, 3).investigate()
    cli("report")
    browser = visit(**PHONE)
    expect(browser.open("index.html").locator("article")).to_contain_text("of that is in <img")
    page = browser.follow("bench/t")
    expect(rows_of(page).first).to_contain_text(name)
    (flame,) = browser.traces().values()
    assert len(flame["labels"]) == 3
    assert len(set(flame["marker"]["colors"])) == 2
    expect(page.locator(".plot").first).to_contain_text("hot")
    link = page.get_by_role("link", name="Profile after").evaluate("link => link.href")
    assert Path(unquote(urlparse(link).path)).read_text().startswith(f"main;{name} ")
    assert browser.obstacles() == []


def test_benchmarks_are_searched_filtered_and_sorted_in_the_address(fleet, visit):
    browser = visit()
    page = browser.open("benchmarks.html")
    expect(rows_of(page)).to_have_count(12)
    page.get_by_label("Status").select_option("regression")
    page.get_by_label("Machine").select_option("8-GPU")
    page.get_by_label("Search").fill("TRAIN size=4")
    page.get_by_role("button", name="Latest").click()
    for _ in ("as chosen", "after a reload"):
        expect(rows_of(page)).to_have_text([re.compile(r"checked.*1\.\d\d ms"), re.compile("µs")])
        page.reload()
    expect(rows_of(browser.open("benchmarks.html#q=copy")).first).to_contain_text("GB/s")
    assert not any("plotly" in url for url in browser.loaded)


def test_a_series_shows_what_happened_and_each_point_leads_to_its_run(fleet, visit):
    browser = visit()
    page = open_train(browser)
    traces = browser.traces()
    marks = {name: traces[name]["x"] for name in ("regression", "tag", "failed", "skipped")}
    assert marks == {"regression": [15], "tag": [10], "failed": [5], "skipped": [7]}
    assert traces["level"]["y"][::3] == pytest.approx([500, 650], rel=0.01)

    dot = page.locator(".scatterlayer .trace .points .point").nth(2).bounding_box()
    page.mouse.move(dot["x"] + 3, dot["y"] + 3)
    expect(page.locator(".hovertext")).to_contain_text("lab 2")
    page.mouse.click(dot["x"] + 3, dot["y"] + 3)
    expect(page.locator(".selection")).to_contain_text(fleet[2][:8])
    page.get_by_role("application").focus()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    page.wait_for_url(re.compile("run.html"))
    expect(page.locator("main")).to_contain_text(f"{fleet[3][:8]} lab 3")
    forge = browser.follow(fleet[3][:8]).get_by_role("link", name="code host")
    expect(forge).to_have_attribute("href", f"https://forge.example.org/team/lib/commit/{fleet[3]}")


@pytest.mark.parametrize("order", ["By commit", "By commit date"])
def test_a_dragged_zoom_survives_a_reload(fleet, visit, order):
    browser = visit(timezone_id="Asia/Tokyo")
    page = open_train(browser)
    page.get_by_label("Order").select_option(order)
    chart = page.locator(".plot").first
    whole, box = chart.evaluate("plot => plot.layout.xaxis.range"), chart.bounding_box()
    page.mouse.move(box["x"] + 400, box["y"] + 150)
    page.mouse.down()
    page.mouse.move(box["x"] + 700, box["y"] + 150, steps=5)
    page.mouse.up()
    page.wait_for_function("location.hash.includes('from=')")
    page.reload()
    browser.settle()
    start, end = chart.evaluate("plot => plot.layout.xaxis.range")
    assert whole[0] < start < end < whole[1]
    page.get_by_role("button", name="Show all").click()
    assert "from=" not in page.url


def test_overlays_scaling_and_downloads(fleet, visit):
    browser = visit()
    page = open_train(browser)
    page.get_by_label("8-GPU · release").check()
    expect(page.locator(".legend").first).to_contain_text("8-GPU")
    page.get_by_label("Across").select_option("GPUs")
    expect(page.locator("section", has_text="Scaling").locator("tbody")).to_contain_text("0.250")
    files = {}
    for kind in ("CSV", "PNG"):
        with page.expect_download() as download:
            page.get_by_role("button", name=f"Download {kind}").click()
        files[kind] = Path(download.value.path()).read_bytes()
    rows = list(csv.DictReader(files["CSV"].decode().splitlines()))
    assert [row["commit"] for row in rows] == fleet * 2
    assert (float(rows[0]["value"]), rows[5]["status"]) == (0.0005, "failed")
    assert files["PNG"].startswith(b"\x89PNG")


def test_commits_variants_and_machines_are_compared_with_only_the_rows_that_matter(fleet, visit):
    browser = visit()
    page = browser.open(f"compare.html#a=v1.0&b={fleet[20][:8]}")
    expect(page.locator(".tiles")).to_contain_text("worse8better0same4")
    expect(rows_of(page)).to_have_text([re.compile(r"train.*worse.*\+3\d%")] * 8)
    page.get_by_role("button", name="Swap").click()
    expect(page.locator(".tiles")).to_contain_text("worse0better8same4")

    browser.open(f"compare.html#a={fleet[3]}&b={fleet[3]}")
    page.get_by_label("Variant").first.select_option("release")
    page.get_by_label("Variant").last.select_option("checked")
    expect(rows_of(page)).to_have_text([re.compile("2 times slower")] * 4)
    browser.open(f"compare.html#a={fleet[3]}&b={fleet[3]}&a_machine=2-GPU&b_machine=8-GPU")
    expect(rows_of(page)).to_have_text([re.compile("better.*4 times faster")] * 4)
    expect(page.locator(".tiles")).to_contain_text("Geometric mean2.52 times lower")
    browser.open(f"compare.html#a={fleet[4]}&b={fleet[5]}")
    expect(rows_of(page)).to_have_text([re.compile("failed")] * 8)


def test_a_run_has_samples_telemetry_logs_and_a_command_that_repeats_it(
    project, repo, nvml, cli, visit
):
    repo.commit()
    nvml.set(throttle=0x4)
    command = f"echo said in the log; {asked('power', 4)}"
    odd = entry(command, "a [b]: 1, c*", repeat=3, telemetry=True, schedules="weekly")
    project.configure(machines={"m": {"gpus": 2}}, benchmarks=[odd, entry()])
    project.work(schedule="weekly")
    cli("report")
    browser = visit()
    browser.open("benchmarks.html#q=c*")
    browser.follow("a [b]")
    page = browser.follow("Open the run")
    page.locator("tbody summary").first.click()
    expect(page.locator("details[open]")).to_contain_text(re.compile(r"s, .*s, .*s"))
    expect(page.get_by_role("region", name="run.log")).to_contain_text("said in the log")
    expect(page.locator("section", has_text="GPU telemetry")).to_contain_text("throttled")
    expect(page.locator("section", has_text="System").last).to_contain_text("2 x Stand-in")
    expect(page.locator("tbody")).to_contain_text("gpu1_power")
    assert browser.obstacles() == []
    files = page.locator("a.button").evaluate_all("links => links.map(link => link.href)")
    assert all(Path(unquote(urlparse(one).path)).exists() for one in files)
    again = page.locator(".command pre").first.inner_text()
    browser.open(f"commit.html#id={repo.git('rev-parse', 'HEAD')}")
    expect(page.locator("section", has_text="GPU telemetry")).to_contain_text("gpu_energy")
    expect(page.locator(".plot")).to_contain_text("throttled")
    for search, count in (("gpu_energy", 1), ("gpu1_power", 1)):
        expect(rows_of(browser.open(f"benchmarks.html#q={search}"))).to_have_count(count)
    project.perftrail(*shlex.split(again)[1:])
    assert sorted(one.case.benchmark for one in project.reports()) == [*[odd["name"]] * 2, "bench"]


@pytest.mark.parametrize(
    "options",
    [pytest.param({}, marks=pytest.mark.long), {"color_scheme": "dark"}, PHONE],
    ids=["light", "dark", "phone"],
)
def test_no_page_has_a_serious_obstacle(fleet, visit, options):
    browser, found = visit(**options), {}
    for address in ("benchmarks", "changes", "machine-2-gpu", "compare.html#a=v1.0", "index"):
        (name,) = browser.folder.site.glob(f"{address.partition('.')[0]}.*")
        browser.open(name.name + address.partition(".html")[2])
        found[address] = browser.obstacles()
    for link in ("train", "the series", "Open the run", fleet[15][:8]):
        browser.follow(link)
        found[link] = browser.obstacles()
    assert found == {name: [] for name in found}


def test_names_and_subjects_are_inert_on_every_page(scripted, project, repo, cli, visit):
    hostile = costing(
        HOSTILE, f"echo {shlex.quote('<script>alert(1)</script>')}", matrix={"p": [HOSTILE]}
    )
    machines = {HOSTILE: None, "other": None}
    scripted.configure(name=HOSTILE, select="all", machines=machines, benchmarks=[hostile])
    for cost in (10, 10, 10, 20, 20):
        repo.commit({"cost": f"{cost}\n"}, subject=HOSTILE)
    repo.git("tag", "<b>tag</b>")
    project.work()
    cli("report")
    browser = visit()
    pages = ["benchmarks.html", "changes.html", "compare.html#show=all", "index.html"]
    for where in (
        *pages,
        "/t [p=",
        "the series",
        "Open the run",
        repo.git("rev-parse", "--short=8", "HEAD~"),
    ):
        page = browser.open(where) if where in pages else browser.follow(where)
        if where == "the series":
            page.get_by_role("checkbox").check()
            expect(page.locator(".legend")).to_contain_text("<img src=x")
            expect(page.locator(".plot")).to_contain_text("<b>tag</b>")
        expect(page.locator("main")).to_contain_text(f"{HOSTILE}]")
        assert page.locator("main img, main script").count() == 0
    page = browser.open(f"run.html#id={HOSTILE}")
    expect(page.get_by_role("alert")).to_contain_text("has no run")


@pytest.mark.long
def test_ten_thousand_series_have_a_small_front_page_and_load_as_needed(
    scripted, project, cli, visit
):
    scripted.add([1] * 6)
    imported(
        cli,
        project,
        [
            (commit, "m", "default", f"all/b{n}", "{}", "s", "ok", 2 if at > 3 and n % 5 else 1)
            for at, commit in enumerate(scripted.commits)
            for n in range(10_000)
        ],
    )
    browser = visit()
    page = browser.open("index.html")
    expect(page.locator("h1")).to_have_text("1 open regression")
    expect(page.locator(".verdict")).to_contain_text("8,000 worse")
    assert sum(Path(unquote(urlparse(u).path)).stat().st_size for u in browser.loaded) < 1_000_000
    assert len(list(project.folder.site.rglob("*"))) < 150
    browser.open("benchmarks.html#page=100")
    expect(rows_of(page)).to_have_count(100)
    page.get_by_label("Search").fill("b9999")
    browser.follow("all/b9999")
    assert browser.traces()["runs"]["y"] == [1, 1, 1, 1, 2, 2]
    assert len([url for url in browser.loaded if "data/cases" in url]) == 3


def test_the_browser_writes_values_as_the_terminal_does(fleet, visit):
    values = [0, 1.24e-3, 999.6e-6, 12.345, 99.96, 1234567, -3.1e9, 5e-11, 7e15]
    pairs = [(v, unit) for v in values for unit in ("s", "B", "B/s", "1/s", "J", "", "cycles")]
    page = visit().open("changes.html")
    shown = page.evaluate("all => all.map(one => format.quantity(...one))", pairs)
    assert shown == [format_value(*pair) for pair in pairs]


def test_without_javascript_the_verdict_values_and_plots_remain(fleet, visit):
    browser = visit(java_script_enabled=False)
    page = browser.page
    page.goto(browser.folder.front_page.as_uri())
    expect(page.locator("h1")).to_have_text("1 open regression")
    page.get_by_role("link", name="8-GPU").click()
    expect(page.locator("table").first).to_contain_text("GB/s")
    expect(page.locator("img")).to_have_count(6)
