// This script adds zooming, a selected run, keyboard control and downloads to a series' chart.
"use strict";

const explorer = (() => {
  const { h, view } = dom;
  const ORDERS = { "": "By commit", date: "By commit date", measured: "By date measured" };
  const SCALES = { "": "Fitted", zero: "From zero", log: "Logarithmic" };
  const HELP = "Drag to zoom, and click a point. Or use the arrow keys, + and -, and Enter.";

  const order = () => Object.keys(ORDERS).find((key) => key === view.get("x"));

  /**
   * The address holds a zoom as two times, or as two commits. Positions would not do, since an
   * overlay or a backfill moves them. `~2` after a commit stands for its third run.
   */
  const zoomed = {
    state(all, order, from, to) {
      const points = plot.sortedByX(all.flatMap((series) => series.points));
      const shown = points.filter(({ x }) => from <= x && x <= to);
      const [first, last] = historyChart.fullRange(all, order);
      const isAll = order ? from <= first && last <= to : shown.length === points.length;
      if (isAll) return { from: "", to: "" };
      if (order)
        return { from: Math.floor(Math.max(from, first)), to: Math.ceil(Math.min(to, last)) };
      const name = ({ revision, repeat }) => {
        const isCut = points.some((one) => one.revision === revision && !shown.includes(one));
        return (revision.commit?.slice(0, 12) ?? revision.key) + (isCut ? `~${repeat}` : "");
      };
      return shown.length ? { from: name(shown[0]), to: name(shown.at(-1)) } : {};
    },
    range(all, order) {
      const names = [view.get("from"), view.get("to")];
      if (order) {
        const ends = names.map((name) => (name ? Number(name) : NaN));
        return ends[0] < ends[1] && ends.every((end) => Math.abs(end) < 8e15) ? ends : null;
      }
      const [first, last] = names.map((name) => name.split("~"));
      if (![first, last].every(([name]) => data.findRevision(name))) return null;
      const beyond = ([name, repeat]) => {
        const { at } = data.findRevision(name);
        return (point) => point.revision.at - at || point.repeat - (repeat ?? point.repeat);
      };
      const [pastFirst, pastLast] = [beyond(first), beyond(last)];
      const points = plot.sortedByX(all.flatMap((series) => series.points));
      const from = points.find((point) => pastFirst(point) >= 0) ?? points.at(-1);
      const to = points.findLast((point) => pastLast(point) <= 0) ?? points[0];
      // If none of these commits is left, the ends cross, and the two nearest runs are shown.
      return [Math.min(from.x, to.x) - 0.5, Math.max(from.x, to.x) + 0.5];
    },
  };

  /** A caller that edits the list `all` afterwards must call the result's `update`. */
  function create(all, initial = all[0].points.findLast((point) => !point.left_out)) {
    const [main] = all;
    const range = () => zoomed.range(all, order()) ?? historyChart.fullRange(all, order());
    const selected = () =>
      all.flatMap((series) => series.points).find((point) => point.path === view.get("run")) ??
      initial ??
      main.points.at(-1);
    const seriesOf = (point) => all.find((series) => series.points.includes(point));

    const panel = h("div.selection", { "aria-live": "polite" });
    const chart = plot.create(`${main.name}, run by run`, () => {
      const axes = { order: order(), scale: view.get("y"), range: zoomed.range(all, order()) };
      return historyChart.figure(all, { ...axes, selected: selected(), width: chart.clientWidth });
    });

    function update(state = {}) {
      view.set(state);
      historyChart.setPositions(all, order());
      dom.fill(panel, describePoint(selected(), seriesOf(selected())));
      return chart.isConnected && chart.draw();
    }

    function zoomTo(from, to) {
      update(zoomed.state(all, order(), from, to));
    }

    function zoom(factor) {
      const [from, to] = range();
      const centre = Math.min(to, Math.max(from, selected().x));
      if (factor > 1 || to - from > (order() ? 6e4 : 3)) {
        zoomTo(centre - (centre - from) * factor, centre + (to - centre) * factor);
      }
    }

    function moveSelection(by) {
      const { points } = seriesOf(selected());
      const at = points.indexOf(selected()) + by;
      const next = points[Math.max(0, Math.min(points.length - 1, at))];
      const [from, to] = range();
      const offset = from < next.x && next.x < to ? 0 : next.x - (from + to) / 2;
      view.set({ run: next.path });
      zoomTo(from + offset, to + offset);
    }

    const keys = {
      ArrowLeft: () => moveSelection(-1),
      ArrowRight: () => moveSelection(1),
      Home: () => moveSelection(-Infinity),
      End: () => moveSelection(Infinity),
      "+": () => zoom(0.5),
      "-": () => zoom(2),
      Enter: () => location.assign(dom.address("run", { id: selected().path })),
    };
    function onkeydown(event) {
      if (!keys[event.key] || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      keys[event.key]();
    }

    const onclick = ({ detail }) => update({ run: detail.points[0].customdata });
    chart.addEventListener("on_plotly_click", onclick);
    chart.addEventListener("on_plotly_relayout", ({ detail }) => {
      const ends = [detail["xaxis.range[0]"], detail["xaxis.range[1]"]];
      if (detail["xaxis.autorange"]) zoomTo(-Infinity, Infinity);
      else if (ends[0] != null) zoomTo(...ends.map((end) => (order() ? parseUtc(end) : end)));
    });
    update();

    const isPositive = main.points.every(({ value }) => value === null || value > 0);
    const scales = Object.entries(SCALES).filter(([key]) => isPositive || key !== "log");
    const title = format.list(main.name, format.context(main));
    const zoomButtons = [
      parts.button("Zoom in", () => zoom(0.5)),
      parts.button("Zoom out", () => zoom(2)),
      parts.button("Show all", () => zoomTo(-Infinity, Infinity)),
    ];
    const downloadButtons = [
      parts.button("Download CSV", () => dom.download(`${title}.csv`, csvAddress(all))),
      parts.button("Download PNG", () => chart.save(title)),
    ];
    const controls = h(
      "div.controls",
      parts.menu("x", "Order", Object.entries(ORDERS), () => update({ from: "", to: "" })),
      parts.menu("y", "Scale", scales, update),
      h("div.buttons", zoomButtons),
      h("div.buttons.end", downloadButtons),
    );
    const focusable = { role: "application", tabindex: 0, "aria-label": `Chart. ${HELP}` };
    const area = h("div", { ...focusable, onkeydown }, chart);
    const card = h("div.card.padded", controls, area, panel, h("p.caption.help", HELP));
    return Object.assign(card, { update });
  }

  /** Plotly writes `2026-01-05 12:30` or less, which the browser would take for local time. */
  function parseUtc(text) {
    const [date, time = "00:00"] = text.split(" ");
    return Date.parse(`${date}T${time.padEnd(5, ":00").slice(0, 12)}Z`);
  }

  function describePoint(point, series) {
    const { revision, min, max } = point;
    const previous = series.points.findLast((one) => one.revision.at < revision.at)?.revision;
    const changes = series.changes.filter((change) => series.points[change.at] === point);
    const quantity = (value) => format.quantity(value, series.unit);
    const button = (text, page, state) => parts.link(text, page, state, "a.button");
    const remarks = format.list(
      revision.author,
      `measured ${format.minute(point.measured)}`,
      min !== max && `samples from ${quantity(min)} to ${quantity(max)}`,
      point.reason,
      point.left_out,
      point.flags.map((flag) => `GPU ${flag}`),
      point.environment.map((what) => `new: ${what}`),
      format.context(series),
    );
    return [
      h("strong", parts.valueOrStatus(point, series.unit)),
      h("div", parts.revision(revision), h("small", remarks)),
      h(
        "div.buttons",
        changes.map(({ id }) => button("Open the change", "change", { id })),
        previous &&
          button("Compare with previous", "compare", { a: previous.key, b: revision.key }),
        button("Open the run", "run", { id: point.path }),
      ),
    ];
  }

  /** The cells are those of history.csv. A text gets a quote if it would run as a formula. */
  function csvAddress(all) {
    const cell = (value) =>
      typeof value === "string"
        ? `"${value.replace(/^(?='*[=+\-@\t\r])/, "'").replaceAll('"', '""')}"`
        : (value ?? "");
    const row = ({ machine, variant, benchmark, params_text, metric, base_unit }, point) => {
      const { revision, branch, status, value, min, max, measured, id } = point;
      return {
        ...{ commit: revision.commit, commit_time: revision.commit && revision.time, branch },
        ...{ machine, variant, benchmark, params: params_text, metric, unit: base_unit },
        ...{ status, value, min, max, measured_at: measured, run_id: id },
      };
    };
    const rows = all.flatMap((series) => series.points.map((point) => row(series, point)));
    const lines = [Object.keys(rows[0]), ...rows.map((one) => Object.values(one).map(cell))];
    return URL.createObjectURL(new Blob([`${lines.join("\n")}\n`], { type: "text/csv" }));
  }

  return { create };
})();
