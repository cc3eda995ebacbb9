// This script marks changes, tags, new environments and runs without a value on a series' chart.
"use strict";

const marks = (() => {
  const BOTTOM = 0.03;
  const LETTER_WIDTH = 7;
  const MAX_LINES = 20;

  /** Marks lie along the top or the bottom, on an axis from 0 to 1, so that they hide no value. */
  const STYLES = {
    failed: { height: BOTTOM, symbol: "x", colour: "bad" },
    skipped: { height: BOTTOM, symbol: "circle-open", colour: "warn" },
    "new environment": { height: 0.09, symbol: "diamond-open", colour: "muted", dash: "dot" },
    tag: { height: 0.91, symbol: "triangle-down", colour: "muted" },
    regression: { height: 0.97, symbol: "triangle-up", colour: "bad", dash: "dash" },
    improvement: { height: 0.97, symbol: "star", colour: "good", dash: "dash" },
    settled: { height: 0.97, symbol: "triangle-up-open", colour: "muted", dash: "dash" },
  };

  /** A band covers consecutive failed or skipped runs, and reaches half way to its neighbours. */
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

  /** Gives, for each kind of mark, the points that have it and their labels. */
  function labelsOf({ points, changes }) {
    const byKind = new Map(Object.keys(STYLES).map((kind) => [kind, new Map()]));
    const add = (kind, point, label = "") => {
      const labels = byKind.get(kind);
      labels.set(point, `${labels.get(point) ?? ""} ${label}`.trim());
    };
    points.forEach((point, at) => {
      const [tag] = point.revision.tags;
      if (point.status !== "ok") add(point.status === "skipped" ? "skipped" : "failed", point);
      if (point.environment.length) add("new environment", point);
      const isFirstRun = points[at - 1]?.revision !== point.revision;
      if (tag && isFirstRun) add("tag", point, plot.truncate(tag, 16));
    });
    for (const change of changes.filter(({ kind }) => kind !== "failure")) {
      add(change.is_notable ? change.kind : "settled", points[change.at], format.size(change));
    }
    return [...byKind].filter(([, labels]) => labels.size);
  }

  /** Gives the side of each label that has room: it may cover no other mark or label of its row. */
  function sidesOf(labelled, { from, to, width, isVisible }) {
    const pixel = ({ x }) => ((x - from) / (to - from)) * (width - 100);
    const all = labelled.flatMap(([kind, labels]) =>
      [...labels]
        .filter(([point]) => isVisible(point))
        .map(([point, text]) => {
          const [at, row] = [pixel(point), STYLES[kind].height];
          return { kind, point, text, at, row, taken: [at - 5, at + 5] };
        }),
    );
    const sides = new Map(labelled.map(([kind]) => [kind, new Map()]));
    for (const mark of all.filter(({ text }) => text)) {
      const length = 12 + LETTER_WIDTH * mark.text.length;
      const spans = { right: [mark.at, mark.at + length], left: [mark.at - length, mark.at] };
      const others = all.filter((one) => one !== mark && one.row === mark.row);
      const isFree = ([start, end]) =>
        start >= 0 &&
        end <= width - 100 &&
        others.every(({ taken }) => taken[1] < start || end < taken[0]);
      const side = Object.keys(spans).find((one) => isFree(spans[one]));
      mark.taken = spans[side] ?? mark.taken;
      sides.get(mark.kind).set(mark.point, side);
    }
    return sides;
  }

  /** The second argument is the viewport that history.js makes. */
  function create(series, viewport) {
    const { full, isVisible, x, scatter } = viewport;
    const labelled = labelsOf(series);
    const sides = sidesOf(labelled, viewport);
    const shapes = bandsOf(plot.sortedByX(series.points), full).map((band) => {
      const color = plot.colour(STYLES[band.kind].colour, 0.14);
      const style = { fillcolor: color, line: { color, width: 1 } };
      return plot.fullHeightShape("rect", x(band.from), x(band.to), style);
    });
    const traces = labelled.map(([kind, labels]) => {
      const { height, symbol, colour, dash } = STYLES[kind];
      const [points, color] = [[...labels.keys()], plot.colour(colour)];
      const visible = points.filter(isVisible);
      for (const point of dash && visible.length <= MAX_LINES ? visible : []) {
        const line = { color, dash, width: 1 };
        shapes.push(plot.fullHeightShape("line", x(point.x), x(point.x), { line }));
      }
      const side = (point) => sides.get(kind).get(point);
      return scatter(points, {
        name: kind,
        y: points.map(() => height),
        yaxis: "y2",
        marker: { symbol, color, size: 9 },
        mode: "markers+text",
        text: points.map((point) => (side(point) ? plot.escape(labels.get(point)) : "")),
        textposition: points.map((point) => `middle ${side(point) ?? "right"}`),
        textfont: { color: plot.colour("text") },
      });
    });
    return { traces, shapes };
  }

  return { BOTTOM, create };
})();
