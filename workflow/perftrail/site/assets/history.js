// The figure of a series' runs. The first series is the subject, and the others are overlays.
"use strict";

const NARROW = 600;

/** Gives each point its `x`. By commit, each run has a position of its own. */
function placePoints(all, mode) {
  if (mode) {
    const time = (point) => (mode === "measured" ? point.measured : point.moment.time);
    for (const point of all.flatMap((one) => one.points)) point.x = Date.parse(time(point));
    return;
  }
  const widths = new Map();
  for (const { points } of all) {
    for (const [moment, runs] of Map.groupBy(points, (point) => point.moment)) {
      runs.forEach((point, repeat) => (point.x = repeat));
      widths.set(moment, Math.max(widths.get(moment) ?? 0, runs.length));
    }
  }
  const starts = new Map();
  let next = 0;
  for (const [moment, width] of [...widths].sort(([a], [b]) => a.at - b.at)) {
    starts.set(moment, next);
    next += width;
  }
  for (const point of all.flatMap((one) => one.points)) point.x += starts.get(point.moment);
}

function fullRange(all, mode) {
  const [first, last] = extent(all.flatMap((one) => one.points.map((point) => point.x)));
  const margin = Math.max(mode ? 3.6e6 : 0.5, (last - first) * 0.015);
  return [first - margin, last + margin];
}

/** The median of each stretch between changes, for each kind of hardware by itself. */
function levelsOf({ points, changes }) {
  const steps = changes.filter((one) => one.kind !== "failure" && one.state !== "dismissed");
  const cuts = [0, ...new Set(steps.map((one) => one.at)), points.length].sort((a, b) => a - b);
  return cuts.slice(1).flatMap((end, at) => {
    const counted = points.slice(cuts[at], end).filter((p) => p.value !== null && !p.left_out);
    return [...Map.groupBy(counted, (point) => point.hardware).values()].map((own) => ({
      span: extent(own.map((point) => point.x)),
      level: median(own.map((point) => point.value)),
    }));
  });
}

/** The outline of the samples' range around each unbroken stretch of runs, with null between. */
function spreadOf(ordered) {
  const stretches = [[]];
  for (const point of ordered) {
    if (point.low === null || point.high === null) stretches.push([]);
    else stretches.at(-1).push(point);
  }
  return stretches
    .filter((its) => its.length)
    .flatMap((its) => [
      ...its.map((point) => [point.x, point.high]),
      ...its.toReversed().map((point) => [point.x, point.low]),
      null,
    ]);
}

/** Quiet noise must not look like news, so the axis spans at least a fifth of the values. */
function valueRange(values, scale) {
  if (!values.length) return [0, 1];
  const [low, high] = extent(scale === "log" ? values.map(Math.log10) : values);
  const least = scale === "log" ? 0.1 : 0.2 * Math.max(Math.abs(low), Math.abs(high));
  const span = Math.max(high - low, least) || 1;
  const [bottom, top] = [(low + high) / 2 - 0.65 * span, (low + high) / 2 + 0.85 * span];
  if (scale === "log" || low < 0) return [bottom, top];
  return scale === "zero" ? [0, 1.15 * high || 1] : [Math.max(bottom, -0.08 * span), top];
}

function commitTicks(visible, width) {
  const points = [...new Map(visible.map((point) => [point.x, point])).values()];
  points.sort((a, b) => b.x - a.x);
  const every = Math.ceil(points.length / Math.max(2, Math.floor(width / 130)));
  const shown = points.filter((_, at) => at % every === 0);
  const text = ({ moment: m }) =>
    m.commit
      ? `${inert(clipped(momentName(m), 14))}<br>${day(m.time)}`
      : minute(m.time).replace(" ", "<br>");
  return {
    tickvals: shown.map((point) => point.x),
    ticktext: shown.map(text),
    tickangle: 0,
    ticklabeloverflow: "allow",
  };
}

function hoverText(point, unit) {
  const { moment, value, status, environment } = point;
  return [
    `<b>${inert(value === null ? status.replace("_", " ") : quantity(value, unit))}</b>`,
    inert(`${momentName(moment)} ${clipped(moment.subject, 50)}`),
    ...environment.map((what) => `new: ${inert(clipped(what, 50))}`),
  ].join("<br>");
}

/** What all layers share: the part that is in view, and how data become coordinates. */
function frameOf(all, { mode, range, width }) {
  const full = fullRange(all, mode);
  const [from, to] = range ?? full;
  const isVisible = ({ x }) => from <= x && x <= to;
  const visible = all.flatMap((one) => one.points.filter(isVisible));
  const values = visible.map((point) => point.value).filter((value) => value !== null);
  const [unit, size] = displayUnit(extent([0, ...values.map(Math.abs)])[1], all[0].unit);
  const x = (at) => (mode ? new Date(at).toISOString() : at);
  const y = (value) => (value === null ? null : value / size);
  const dots = (points, settings) => ({
    x: points.map((point) => x(point.x)),
    y: points.map((point) => y(point.value)),
    customdata: points.map((point) => point.path),
    hovertext: points.map((point) => hoverText(point, all[0].unit)),
    hoverinfo: "text",
    mode: "markers",
    ...settings,
  });
  return { mode, width, full, from, to, isVisible, visible, values, unit, x, y, dots };
}

const inOrder = (points) => points.toSorted((a, b) => a.x - b.x);

function valueTraces(all, { mode, width, visible, x, y, dots }) {
  const [main] = all;
  const counted = ({ points }) => inOrder(points.filter((point) => !point.left_out));
  const [spread, levels] = [spreadOf(counted(main)), levelsOf(main)];
  const strays = main.points.filter((point) => point.left_out && point.value !== null);
  const reach = mode ? 0 : 0.4;
  return [
    spread.length && {
      name: "range of samples",
      showlegend: width >= NARROW,
      x: spread.map((corner) => corner && x(corner[0])),
      y: spread.map((corner) => corner && y(corner[1])),
      fill: "toself",
      fillcolor: colour("series-0", 0.14),
      mode: "lines",
      line: { color: colour("series-0", 0.2), width: 1 },
      hoverinfo: "skip",
    },
    levels.length && {
      name: "level",
      showlegend: width >= NARROW,
      x: levels.flatMap(({ span }) => [x(span[0] - reach), x(span[1] + reach), null]),
      y: levels.flatMap(({ level }) => [y(level), y(level), null]),
      mode: "lines",
      line: { color: colour("text", 0.45), width: 3 },
      hoverinfo: "skip",
    },
    ...all.map((one, number) =>
      dots(counted(one), {
        name: all.length > 1 ? inert(clipped(one.label, 40)) : "runs",
        showlegend: width >= NARROW || all.length > 1,
        mode: "lines+markers",
        ...lineStyle(number, visible.length > 120 * all.length ? 3.5 : 7),
      }),
    ),
    strays.length &&
      dots(strays, { name: "left out", marker: { symbol: "square-open", color: colour("muted") } }),
  ];
}

function axesOf({ mode, width, from, to, visible, values, unit, x, y }, wanted) {
  const scale = wanted === "log" && values.some((value) => value <= 0) ? "" : wanted;
  return {
    xaxis: axis({
      type: mode ? "date" : "linear",
      range: [x(from), x(to)],
      fixedrange: false,
      showgrid: false,
      showline: true,
      ...(!mode && commitTicks(visible, width)),
    }),
    yaxis: axis({
      type: scale === "log" ? "log" : "linear",
      range: valueRange(values.map(y), scale),
      ticksuffix: inert(` ${unit} `),
      exponentformat: "none",
      separatethousands: true,
      minorloglabels: "complete",
      showticklabels: values.length > 0,
    }),
    yaxis2: { overlaying: "y", range: [0, 1], visible: false, fixedrange: true },
  };
}

function historyFigure(all, settings) {
  const frame = frameOf(all, settings);
  const { selected, scale } = settings;
  const marks = marksOf(all[0], frame);
  const ring = frame.dots([selected], {
    ...(selected.value === null && { y: [BOTTOM], yaxis: "y2" }),
    marker: { symbol: "circle-open", size: 16, color: colour("text") },
    showlegend: false,
    hoverinfo: "skip",
  });
  const layout = {
    ...axesOf(frame, scale),
    shapes: marks.shapes,
    margin: { l: 8, r: 30, t: 8, b: 8 },
    showlegend: true,
    ...(settings.width < NARROW && {
      legend: { ...LEGEND, font: { size: 10 } },
    }),
    hovermode: "closest",
    hoverdistance: 40,
  };
  return { data: [...valueTraces(all, frame), ...marks.traces, ring].filter(Boolean), layout };
}
