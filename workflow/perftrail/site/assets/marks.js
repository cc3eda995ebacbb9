// What happened along a series: changes, tags, new environments, and runs without a value.
"use strict";

const BOTTOM = 0.03;
const MOST_LABELS = 12;
const MOST_LINES = 20;

/** Signs lie along the top or the bottom, on an axis that runs from 0 to 1. */
const SIGNS = {
  failed: { height: BOTTOM, symbol: "x", tone: "bad" },
  skipped: { height: BOTTOM, symbol: "circle-open", tone: "warn" },
  "new environment": { height: 0.09, symbol: "diamond-open", tone: "muted", dash: "dot" },
  tag: { height: 0.91, symbol: "triangle-down", tone: "muted" },
  regression: { height: 0.97, symbol: "triangle-up", tone: "bad", dash: "dash" },
  improvement: { height: 0.97, symbol: "star", tone: "good", dash: "dash" },
  settled: { height: 0.97, symbol: "triangle-up-open", tone: "muted", dash: "dash" },
};

/** Consecutive runs that failed, or were skipped. A band reaches half way to its neighbours. */
function bandsOf(ordered, [start, end]) {
  const bands = [];
  ordered.forEach(({ x, status }, at) => {
    if (status === "ok") return;
    const kind = status === "skipped" ? "skipped" : "failed";
    const from = at ? (ordered[at - 1].x + x) / 2 : start;
    const to = at + 1 < ordered.length ? (x + ordered[at + 1].x) / 2 : end;
    if (bands.at(-1)?.kind === kind && bands.at(-1).to === from) bands.at(-1).to = to;
    else bands.push({ kind, from, to });
  });
  return bands;
}

/** By the name of their sign, the points that have it, and their labels. */
function eventsOf({ points, changes }) {
  const events = new Map(Object.keys(SIGNS).map((name) => [name, new Map()]));
  const note = (name, point, label = "") => {
    const labels = events.get(name);
    labels.set(point, `${labels.get(point) ?? ""} ${label}`.trim());
  };
  points.forEach((point, at) => {
    const [tag] = point.moment.tags;
    if (point.status !== "ok") note(point.status === "skipped" ? "skipped" : "failed", point);
    if (point.environment.length) note("new environment", point);
    if (tag && points[at - 1]?.moment !== point.moment) note("tag", point, clipped(tag, 16));
  });
  for (const { kind, notable, at, ratio, before } of changes) {
    if (kind !== "failure") note(notable ? kind : "settled", points[at], percent(ratio, before));
  }
  return [...events].filter(([, labels]) => labels.size);
}

function marksOf(series, { full, from, to, width, isVisible, x, dots }) {
  const upright = { yref: "paper", layer: "below", y0: 0, y1: 1 };
  const shapes = bandsOf(inOrder(series.points), full).map((band) => {
    const color = colour(SIGNS[band.kind].tone, 0.14);
    const line = { color, width: 1 };
    return { ...upright, type: "rect", x0: x(band.from), x1: x(band.to), fillcolor: color, line };
  });
  const traces = eventsOf(series).map(([name, labels]) => {
    const { height, symbol, tone, dash } = SIGNS[name];
    const [points, color] = [[...labels.keys()], colour(tone)];
    const visible = points.filter(isVisible);
    for (const point of dash && visible.length <= MOST_LINES ? visible : []) {
      const line = { color, dash, width: 1 };
      shapes.push({ ...upright, type: "line", x0: x(point.x), x1: x(point.x), line });
    }
    const side = (point) => (point.x > to - (80 * (to - from)) / width ? "left" : "right");
    return dots(points, {
      name,
      y: points.map(() => height),
      yaxis: "y2",
      marker: { symbol, color, size: 9 },
      mode: visible.length <= Math.min(MOST_LABELS, width / 90) ? "markers+text" : "markers",
      text: [...labels.values()].map(inert),
      textposition: points.map((point) => `middle ${side(point)}`),
      textfont: { color: colour("text") },
    });
  });
  return { traces, shapes };
}
