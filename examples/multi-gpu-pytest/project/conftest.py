"""Append a line of RAPIDS' pytest-results.txt for each test."""

import os
from pathlib import Path


def pytest_runtest_logreport(report):
    if report.when == "call" or report.outcome != "passed":
        file, _, test = report.nodeid.partition("::test_")
        with Path(os.environ["RESULTS"]).open("a") as results:
            print(file, report.outcome.upper(), f"./{test}", report.duration, file=results)
