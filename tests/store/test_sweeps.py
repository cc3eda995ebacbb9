"""These tests read the tables in results/sweeps."""

import csv

from tests.helpers import entry


def test_a_line_break_in_a_parameter_stays_inside_its_cell(project):
    values = ["a\rb", "c\nd"]
    project.configure(repo=None, benchmarks=[entry(matrix={"separator": values})]).work()
    project.write_history()
    (table,) = project.folder.sweeps.rglob("*.csv")
    with table.open(newline="") as file:
        assert sorted(row["separator"] for row in csv.DictReader(file)) == values
