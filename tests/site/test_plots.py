"""These tests draw the PNG plots, and look at their pixels."""

import io
from dataclasses import replace
from datetime import timedelta

import matplotlib.image
import numpy as np
import pytest
from matplotlib.colors import to_rgb

from perftrail.model.report import Status
from perftrail.site.plots import draw
from perftrail.site.plots.chart import chart_of
from perftrail.site.plots.figure import AMBER, RED, render
from tests.helpers import START, history_of


@pytest.fixture
def series_of(project):
    """A series with a run of each status, a day apart."""
    template = project.one_run("true")

    def series_of(statuses, name="a"):
        reports = [
            replace(
                template,
                run_id=f"run-{day}",
                commit=None,
                measured_at=START + timedelta(days=day),
                case=replace(template.case, benchmark=name),
                status=status,
                results=(replace(template.results[0], status=status),),
            )
            for day, status in enumerate(map(Status, statuses))
        ]
        return history_of(reports).series[0]

    return series_of


def shaded(series, colour):
    """Return where along the plot's width, from 0 to 1, its lower half has that colour."""
    pixels = matplotlib.image.imread(io.BytesIO(render(chart_of(series))))[:, :, :3]
    matches = np.abs(pixels[len(pixels) // 2 :] - to_rgb(colour)).max(axis=2) < 0.02
    return np.flatnonzero(matches.sum(axis=0) > 50) / pixels.shape[1]


def test_failed_stretches_are_red_and_skipped_ones_amber(series_of):
    series = series_of(["failed", "timeout", "build_failed", "ok", "ok", "skipped"])
    red, amber = shaded(series, RED), shaded(series, AMBER)
    assert len(red) == pytest.approx(3 * len(amber), rel=0.05)
    assert red.max() < 0.55
    assert amber.min() > 0.8


def test_one_failed_run_among_thousands_is_visible(series_of):
    series = series_of(["ok"] * 1800 + ["failed"] + ["ok"] * 1800)
    assert 0 < len(shaded(series, RED)) < 6
    assert len(shaded(series, AMBER)) == 0


def test_any_name_can_be_drawn_even_with_no_value(series_of):
    assert len(shaded(series_of(["failed"], name="$\\frac{$ 日本語 \x1b" + "x" * 300), RED)) > 500


def test_a_plot_is_drawn_again_only_when_its_data_changed(series_of, tmp_path):
    series = series_of(["ok"])
    file = tmp_path / series.plot
    draw.draw_plots([series], tmp_path)
    file.write_text("untouched")
    draw.draw_plots([series], tmp_path)
    assert file.read_text() == "untouched"
    draw.draw_plots([series_of(["ok", "ok"])], tmp_path)
    assert file.read_bytes().startswith(b"\x89PNG")
    draw.draw_plots([], tmp_path)
    assert not file.exists()


def test_many_plots_are_shared_among_workers(series_of, tmp_path, monkeypatch):
    monkeypatch.setattr(draw, "_PLOTS_PER_WORKER", 1)
    draw.draw_plots([series_of(["ok"], name) for name in "abc"], tmp_path, 2)
    assert len(list(tmp_path.glob("*/*.png"))) == 3
