"""Chromium on a site's files. It records whatever a page should not do."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.helpers import CHECKOUT
from tests.rigs import lack, require

AXE = CHECKOUT / ".tools/node_modules/axe-core/axe.min.js"
PHONE = {"viewport": {"width": 375, "height": 700}, "has_touch": True}


def rows_of(page):
    return page.locator("tbody tr")


@contextmanager
def running_chromium():
    require("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


class Visit:
    def __init__(self, chromium, folder, **options):
        self.folder, self.faults, self.loaded = folder, [], []
        self.page = page = chromium.new_page(**options)
        page.on("console", lambda one: one.type == "error" and self.faults.append(one.text))
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("dialog", lambda dialog: (self.faults.append("a script ran"), dialog.dismiss()))
        page.on("request", self._note)
        page.route(lambda url: not self._is_own(url), lambda route: route.abort())

    def open(self, address):
        self.page.goto("about:blank")
        self.page.goto(f"{self.folder.site.as_uri()}/{address}")
        return self.settle()

    def follow(self, name):
        """The first link with this in its text."""
        link = self.page.get_by_role("link", name=name).first
        target = link.evaluate("link => link.href").partition("#")[0]
        link.click()
        self.page.wait_for_url(lambda url: url.startswith(target))
        return self.settle()

    def settle(self):
        self.page.wait_for_function("!document.querySelector('[aria-busy=true]')")
        return self.page

    def traces(self):
        """Of the first chart, by name."""
        traces = self.page.locator(".plot").first.evaluate("plot => plot.data")
        return {trace.get("name"): trace for trace in traces}

    def obstacles(self):
        """What axe-core calls serious or critical, and a page wider than the screen."""
        if not AXE.exists():
            lack("axe-core, which .ci/install fetches")
        self.page.evaluate(AXE.read_text())
        found = self.page.evaluate("axe.run({preload: false})")["violations"]
        grave = [one for one in found if one["impact"] in ("serious", "critical")]
        is_too_wide = self.page.evaluate("document.documentElement.scrollWidth > innerWidth")
        return [(one["id"], one["nodes"][0]["html"]) for one in grave] + ["too wide"] * is_too_wide

    def _is_own(self, url):
        return url.startswith(("file:", "data:", "blob:"))

    def _note(self, request):
        (self.loaded if self._is_own(request.url) else self.faults).append(request.url)
