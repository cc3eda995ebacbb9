// A series' chart with what makes it usable: zoom, a chosen run, the keyboard and downloads.
"use strict";

const AXES = [
  ["", "By commit"],
  ["date", "By commit date"],
  ["measured", "By date measured"],
];
const SCALES = [
  ["", "Fitted"],
  ["zero", "From zero"],
  ["log", "Logarithmic"],
];
const CSV_COLUMNS =
  "commit,commit_time,branch,machine,variant,benchmark,params,metric,unit,status,value,min,max,measured_at";

/** `all` may be changed afterwards, followed by a call of the result's `update`. */
function explorer(all, initial = all[0].points.findLast((point) => !point.left_out)) {
  const [main] = all;
  const mode = () => AXES.find(([key]) => key === view.get("x"))?.[0];
  const chosenRange = () => {
    const ends = [view.get("from"), view.get("to")].map(parseFloat);
    return ends[0] < ends[1] && ends.every((end) => Math.abs(end) < 8e15) ? ends : null;
  };
  const range = () => chosenRange() ?? fullRange(all, mode());
  const selected = () =>
    all.flatMap((one) => one.points).find((point) => point.path === view.get("run")) ??
    initial ??
    main.points.at(-1);
  const owner = (point) => all.find((one) => one.points.includes(point));

  const panel = h("div.selection", { "aria-live": "polite" });
  const chart = plot(`${main.name}, run by run`, () => {
    const settings = { mode: mode(), scale: view.get("y"), range: chosenRange() };
    return historyFigure(all, { ...settings, selected: selected(), width: chart.clientWidth });
  });

  function update(changes = {}) {
    view.set(changes);
    placePoints(all, mode());
    fill(panel, describePoint(selected(), owner(selected())));
    return chart.isConnected && chart.draw();
  }

  function zoomTo(from, to) {
    const [first, last] = fullRange(all, mode());
    const isAll = from <= first && to >= last;
    const ends = [Math.max(from, first), Math.min(to, last)].map((end) => +end.toFixed(2));
    update({ from: isAll ? "" : ends[0], to: isAll ? "" : ends[1] });
  }

  function zoom(factor) {
    const [from, to] = range();
    const centre = Math.min(to, Math.max(from, selected().x));
    if (factor > 1 || to - from > (mode() ? 6e4 : 3)) {
      zoomTo(centre - (centre - from) * factor, centre + (to - centre) * factor);
    }
  }

  function step(by) {
    const { points } = owner(selected());
    const next = points[Math.max(0, Math.min(points.length - 1, points.indexOf(selected()) + by))];
    const [from, to] = range();
    const shift = from < next.x && next.x < to ? 0 : next.x - (from + to) / 2;
    view.set({ run: next.path });
    zoomTo(from + shift, to + shift);
  }

  const keys = {
    ArrowLeft: () => step(-1),
    ArrowRight: () => step(1),
    Home: () => step(-Infinity),
    End: () => step(Infinity),
    "+": () => zoom(0.5),
    "-": () => zoom(2),
    Enter: () => location.assign(link("run", { id: selected().path })),
  };
  function onkeydown(event) {
    if (!keys[event.key] || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    keys[event.key]();
  }

  chart.addEventListener("on_plotly_click", ({ detail }) =>
    update({ run: detail.points[0].customdata }),
  );
  chart.addEventListener("on_plotly_relayout", ({ detail }) => {
    const ends = [detail["xaxis.range[0]"], detail["xaxis.range[1]"]];
    if (detail["xaxis.autorange"]) zoomTo(-Infinity, Infinity);
    else if (ends[0] != null) zoomTo(...ends.map((end) => (mode() ? utc(end) : end)));
  });
  update();

  const isPositive = main.points.every(({ value }) => value === null || value > 0);
  const title = [main.name, whereabouts(main)].filter(Boolean).join(" · ");
  const help = "Drag to zoom, and click a point. Or use the arrow keys, + and -, and Enter.";
  const card = h(
    "div.card.padded",
    h(
      "div.controls",
      menu("x", "Order", AXES, () => update({ from: "", to: "" })),
      menu("y", "Scale", isPositive ? SCALES : SCALES.slice(0, 2), update),
      h(
        "div.buttons",
        button("Zoom in", () => zoom(0.5)),
        button("Zoom out", () => zoom(2)),
        button("Show all", () => zoomTo(-Infinity, Infinity)),
      ),
      h(
        "div.buttons.end",
        button("Download CSV", () => download(`${title}.csv`, csvAddress(all))),
        button("Download PNG", () => chart.save(title)),
      ),
    ),
    h(
      "div",
      { role: "application", tabindex: 0, "aria-label": `Chart. ${help}`, onkeydown },
      chart,
    ),
    panel,
    h("p.caption.help", help),
  );
  return Object.assign(card, { update });
}

/** Plotly writes `2026-01-05 12:30` or less, in no zone. */
function utc(text) {
  const [date, time = "00:00"] = text.split(" ");
  return Date.parse(`${date}T${time.padEnd(5, ":00").slice(0, 12)}Z`);
}

function describePoint(point, series) {
  const { moment, value, low, high } = point;
  const previous = series.points.findLast((one) => one.moment.at < moment.at)?.moment;
  const changes = series.changes.filter((change) => series.points[change.at] === point);
  const remarks = [
    moment.author,
    `measured ${minute(point.measured)}`,
    low !== high && `samples from ${quantity(low, series.unit)} to ${quantity(high, series.unit)}`,
    point.reason,
    point.left_out,
    point.flags.map((flag) => `GPU ${flag}`),
    point.environment.map((what) => `new: ${what}`),
    whereabouts(series),
  ];
  return [
    h("strong", value === null ? badge(point.status) : quantity(value, series.unit)),
    h("div", describeMoment(moment), h("small", remarks.flat().filter(Boolean).join(" · "))),
    h(
      "div.buttons",
      changes.map(({ id }) => h("a.button", { href: link("change", { id }) }, "Open the change")),
      previous &&
        h(
          "a.button",
          { href: link("compare", { a: previous.key, b: moment.key }) },
          "Compare with previous",
        ),
      h("a.button", { href: link("run", { id: point.path }) }, "Open the run"),
    ),
  ];
}

/** With the column names of history.csv, and like it safe to open in a spreadsheet. */
function csvAddress(all) {
  const cell = (value) =>
    typeof value === "string"
      ? `"${value.replace(/^(?='*[=+\-@\t\r])/, "'").replaceAll('"', '""')}"`
      : (value ?? "");
  const rows = all.flatMap((one) =>
    one.points.map(({ moment, status, value, low, high, measured }) => [
      ...[moment.commit, moment.commit && moment.time, one.branch, one.machine, one.variant],
      ...[one.benchmark, JSON.stringify(one.params), one.metric, one.unit],
      ...[status, value, low ?? value, high ?? value, measured],
    ]),
  );
  const lines = [CSV_COLUMNS, ...rows.map((row) => row.map(cell).join(","))];
  return URL.createObjectURL(new Blob([`${lines.join("\n")}\n`], { type: "text/csv" }));
}
