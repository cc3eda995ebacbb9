import json
from html.parser import HTMLParser
from urllib.parse import unquote

from perftrail.derive import derive_all
from perftrail.site import render_site
from tests.helpers import entry

HOSTILE = '"><script>alert(1)</script>{{7*7}}'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.ids, self.words = set(), [], set(), []
        self.feed(path.read_text())
        self.text = " ".join(self.words)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]
        self.ids |= {value for name, value in attributes if name == "id"}

    def handle_data(self, data):
        self.words += data.split()


def pages(project):
    render_site(project.trail(), project.folder.site)
    return {path.name: Page(path) for path in project.folder.site.glob("*.html")}


def test_a_machine_page_has_latest_value_and_average(project, repo):
    for value in (1, 2, 6):
        repo.commit({"out": json.dumps([{"name": "parse", "value": value, "unit": "ms"}])})
    entries = [entry("cp out {output_dir}/results.json"), entry("exit 3", "bad", machines="b")]
    project.configure(select="all", machines={"a": None, "b": None}, benchmarks=entries).work()
    site = pages(project)
    assert set(site) == {"index.html", "machine-a.html", "machine-b.html"}
    assert "bench/parse main value 6.00 ms 3.00 ms" in site["machine-a.html"].text
    assert "failed exit status 3" in site["index.html"].text
    assert "exit status 3" not in site["machine-a.html"].text


def test_names_are_inert_and_every_link_leads_somewhere(project, repo):
    repo.commit(subject=HOSTILE)
    entries = [entry("exit 1", HOSTILE, matrix={"p": [HOSTILE]})]
    project.configure(name=HOSTILE, machines={HOSTILE: None}, benchmarks=entries).work()
    plan = project.plan()
    derive_all(project.folder, plan.name, plan.lineage)
    site = pages(project)
    links = {link for page in site.values() for link in page.links} - {"data:,"}
    assert {link.rpartition(".")[2] for link in links} >= {"log", "json", "png", "csv", "html"}
    for link in links:
        file, _, anchor = link.partition("#")
        assert (project.folder.site / unquote(file)).exists()
        assert not anchor or any(anchor in page.ids for page in site.values())
    for page in site.values():
        assert "script" not in page.tags
        assert f"{HOSTILE} [p={HOSTILE}]" in page.text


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
