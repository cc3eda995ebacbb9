// This script makes the figure of a series' runs. `all` holds that series and then its overlays.
"use strict";

// The name `history` belongs to the browser.
const historyChart = (() => {
  const { colour, escape, truncate } = plot;
  const { revisionName } = format;
  const NARROW = 600;

  const pointsOf = (all) => all.flatMap((series) => series.points);
  const isCounted = (point) => !point.left_out;

  function median(values) {
    const sorted = values.toSorted((a, b) => a - b);
    return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
  }

  /** Gives each point its `x`. An empty `order` is by commit, with repeated runs side by side. */
  function setPositions(all, order) {
    if (order) {
      const time = (point) => (order === "measured" ? point.measured : point.revision.time);
      for (const point of pointsOf(all)) point.x = Date.parse(time(point));
      return;
    }
    const widths = new Map();
    for (const { points } of all) {
      for (const [revision, runs] of Map.groupBy(points, (point) => point.revision)) {
        runs.forEach((point, repeat) => (point.x = point.repeat = repeat));
        widths.set(revision, Math.max(widths.get(revision) ?? 0, runs.length));
      }
    }
    const starts = new Map();
    let next = 0;
    for (const [revision, width] of [...widths].sort(([a], [b]) => a.at - b.at)) {
      starts.set(revision, next);
      next += width;
    }
    for (const point of pointsOf(all)) point.x += starts.get(point.revision);
  }

  function fullRange(all, order) {
    const [first, last] = format.extent(pointsOf(all).map((point) => point.x));
    const padding = Math.max(order ? 3.6e6 : 0.5, (last - first) * 0.015);
    return [first - padding, last + padding];
  }

  /** A level is the median between two changes. Other hardware has a level of its own. */
  function levelsOf({ points, changes }) {
    const steps = changes.filter((one) => one.kind !== "failure");
    const bounds = [0, ...new Set(steps.map((one) => one.at)), points.length].sort((a, b) => a - b);
    return bounds.slice(1).flatMap((end, at) => {
      const counted = points.slice(bounds[at], end).filter((p) => p.value !== null && isCounted(p));
      return [...Map.groupBy(counted, (point) => point.hardware).values()].map((runs) => ({
        span: format.extent(runs.map((point) => point.x)),
        level: median(runs.map((point) => point.value)),
      }));
    });
  }

  /** Outlines the range of the samples. A null tells Plotly to leave a gap at a run without any. */
  function sampleOutline(ordered) {
    const segments = [[]];
    for (const point of ordered) {
      if (point.min === null || point.max === null) segments.push([]);
      else segments.at(-1).push(point);
    }
    const top = (points) => points.map((point) => [point.x, point.max]);
    const bottom = (points) => points.toReversed().map((point) => [point.x, point.min]);
    return segments.flatMap((one) => (one.length ? [...top(one), ...bottom(one), null] : []));
  }

  /** The axis spans at least a fifth of the values, so that noise does not look like a change. */
  function valueRange(values, scale) {
    if (!values.length) return [0, 1];
    const [low, high] = format.extent(scale === "log" ? values.map(Math.log10) : values);
    const least = scale === "log" ? 0.1 : 0.2 * Math.max(Math.abs(low), Math.abs(high));
    const span = Math.max(high - low, least) || 1;
    const [bottom, top] = [(low + high) / 2 - 0.65 * span, (low + high) / 2 + 0.85 * span];
    if (scale === "log" || low < 0) return [bottom, top];
    return scale === "zero" ? [0, 1.15 * high || 1] : [Math.max(bottom, -0.08 * span), top];
  }

  function tickText({ revision }) {
    if (!revision.commit) return format.minute(revision.time).replace(" ", "<br>");
    return `${escape(truncate(revisionName(revision), 14))}<br>${format.day(revision.time)}`;
  }

  function commitTicks(visible, width) {
    const points = [...new Map(visible.map((point) => [point.x, point])).values()];
    points.sort((a, b) => b.x - a.x);
    const every = Math.ceil(points.length / Math.max(2, Math.floor(width / 130)));
    const shown = points.filter((_, at) => at % every === 0);
    const [tickvals, ticktext] = [shown.map((point) => point.x), shown.map(tickText)];
    return { tickvals, ticktext, tickangle: 0, ticklabeloverflow: "allow" };
  }

  function hoverText({ revision, value, status, environment }, unit) {
    return [
      `<b>${escape(value === null ? status.replace("_", " ") : format.quantity(value, unit))}</b>`,
      escape(`${revisionName(revision)} ${truncate(revision.subject, 50)}`),
      ...environment.map((what) => `new: ${escape(truncate(what, 50))}`),
    ].join("<br>");
  }

  /** All traces share the viewport: the part that is visible, and how data become coordinates. */
  function viewportOf(all, { order, range, width }) {
    const full = fullRange(all, order);
    const [from, to] = range ?? full;
    const isVisible = ({ x }) => from <= x && x <= to;
    const visible = pointsOf(all).filter(isVisible);
    const values = visible.map((point) => point.value).filter((value) => value !== null);
    const units = { unit: all[0].unit, ...plot.axisUnit(values, all[0].unit) };
    const x = (at) => (order ? new Date(at).toISOString() : at);
    const scatter = (points, settings) => ({
      x: points.map((point) => x(point.x)),
      y: points.map((point) => units.y(point.value)),
      customdata: points.map((point) => point.path),
      hovertext: points.map((point) => hoverText(point, all[0].unit)),
      hoverinfo: "text",
      mode: "markers",
      ...settings,
    });
    return { order, width, full, from, to, isVisible, visible, values, x, scatter, ...units };
  }

  function valueTraces(all, { order, width, visible, x, y, scatter }) {
    const [main] = all;
    const counted = ({ points }) => plot.sortedByX(points.filter(isCounted));
    const [outline, levels] = [sampleOutline(counted(main)), levelsOf(main)];
    const leftOut = main.points.filter((point) => !isCounted(point) && point.value !== null);
    const leftOutMarker = { symbol: "square-open", color: colour("muted") };
    const background = { showlegend: width >= NARROW, mode: "lines", hoverinfo: "skip" };
    const padding = order ? 0 : 0.4;
    return [
      outline.length && {
        ...background,
        name: "range of samples",
        x: outline.map((corner) => corner && x(corner[0])),
        y: outline.map((corner) => corner && y(corner[1])),
        fill: "toself",
        fillcolor: colour("series-0", 0.14),
        line: { color: colour("series-0", 0.2), width: 1 },
      },
      levels.length && {
        ...background,
        name: "level",
        x: levels.flatMap(({ span }) => [x(span[0] - padding), x(span[1] + padding), null]),
        y: levels.flatMap(({ level }) => [y(level), y(level), null]),
        line: { color: colour("text", 0.45), width: 3 },
      },
      ...all.map((series, number) =>
        scatter(counted(series), {
          name: all.length > 1 ? escape(series.label) : "runs",
          showlegend: width >= NARROW || all.length > 1,
          mode: "lines+markers",
          ...plot.lineStyle(number, visible.length > 120 * all.length ? 3.5 : 7),
        }),
      ),
      leftOut.length && scatter(leftOut, { name: "left out", marker: leftOutMarker }),
    ];
  }

  function axesOf(
    { order, width, from, to, visible, values, ticksuffix, x, y, size, unit },
    wanted,
  ) {
    const scale = wanted === "log" && values.some((value) => value <= 0) ? "" : wanted;
    const range = valueRange(values.map(y), scale);
    return {
      xaxis: plot.axis({
        type: order ? "date" : "linear",
        range: [x(from), x(to)],
        fixedrange: false,
        showgrid: false,
        showline: true,
        ...(!order && commitTicks(visible, width)),
      }),
      yaxis: plot.axis({
        type: "linear",
        range,
        ticksuffix,
        exponentformat: "none",
        separatethousands: true,
        showticklabels: values.length > 0,
        ...(scale === "log" && plot.logTicks(range, size, unit)),
      }),
      yaxis2: { overlaying: "y", range: [0, 1], visible: false, fixedrange: true },
    };
  }

  function figure(all, { selected, scale, ...settings }) {
    const viewport = viewportOf(all, settings);
    const { traces, shapes } = marks.create(all[0], viewport);
    const selection = viewport.scatter([selected], {
      ...(selected.value === null && { y: [marks.BOTTOM], yaxis: "y2" }),
      marker: { symbol: "circle-open", size: 16, color: colour("text") },
      showlegend: false,
      hoverinfo: "skip",
    });
    const layout = {
      ...axesOf(viewport, scale),
      shapes,
      margin: { l: 8, r: 30, t: 8, b: 8 },
      showlegend: true,
      ...(settings.width < NARROW && { legend: { ...plot.LEGEND, font: { size: 10 } } }),
      hovermode: "closest",
      hoverdistance: 40,
    };
    return { data: [...valueTraces(all, viewport), ...traces, selection].filter(Boolean), layout };
  }

  return { setPositions, fullRange, figure };
})();
