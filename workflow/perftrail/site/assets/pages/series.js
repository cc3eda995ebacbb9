// This page shows one series: its chart, its changes, how it scales, and its runs.
"use strict";

(() => {
  const { h, view } = dom;
  const isOverlaid = ({ id }) => view.get("with").split(",").includes(id);

  /** Offers the same metric and case on other machines, variants and branches, as overlays. */
  function overlayChoice(series, related, update) {
    const box = (one) => h("input", { type: "checkbox", value: one.id, checked: isOverlaid(one) });
    const boxes = related.map(box);
    const onchange = () => {
      const checked = boxes.filter((one) => one.checked);
      view.set({ with: checked.map((one) => one.value).join() });
      update();
    };
    const label = (one, at) => h("label", boxes[at], overlayName(one, [series, ...related]));
    return h("fieldset.overlays", { onchange }, h("legend", "Overlay"), related.map(label));
  }

  function overlayName(series, others) {
    const keys = ["machine", "variant", "branch"];
    const differing = keys.filter((key) => others.some((other) => other[key] !== series[key]));
    return differing.map((key) => series[key] ?? "no branch").join(" · ");
  }

  function changesSection({ changes, unit }) {
    const link = (one) => parts.link(parts.changeBadge(one), "change", { id: one.id });
    const columns = [
      { label: "Where", cell: parts.changePlace },
      { label: "State", cell: link },
      parts.quantityColumn("Before", "before", unit),
      parts.quantityColumn("After", "after", unit),
      { label: "Change", kind: "number", cell: format.size },
    ];
    const rows = listing.sortedBy(changes, (change) => change.at, true);
    return parts.section("Changes", h("div.card", parts.table(columns, rows)));
  }

  function runsSection({ points, unit }) {
    const remark = (point) => h("small", [point.reason, point.left_out].join(" "));
    const value = (point) => parts.valueOrStatus(point, unit);
    const link = (point) => parts.link(format.minute(point.measured), "run", { id: point.path });
    const columns = [
      { label: "Commit", cell: (point) => [parts.revision(point.revision), remark(point)] },
      { key: "value", label: "Value", kind: "number", cell: value },
      { key: "run", label: "Run", kind: "number", cell: link, sort: (point) => point.measured },
    ];
    const words = ({ revision: r, status }) => [r.commit, r.subject, r.author, r.tags, status];
    const settings = { rows: points.toReversed(), columns, words, noun: ["run"], pageSize: 10 };
    return parts.section("Runs", listing.create(settings));
  }

  function marginText({ margin, unit }) {
    if (!margin) return "–";
    const [share, amount] = margin;
    return `±${amount ? format.quantity(amount, unit) : format.percent(1 + share).slice(1)}`;
  }

  dom.renderPage(async () => {
    const series = await data.loadSeries(view.get("id"));
    const catalog = await data.loadCatalog();
    const { id, name, unit, better, description, owner } = series;
    const isRelated = (one) => one.name === name && one.unit === unit && one.id !== id;
    const related = catalog.series.filter(isRelated);
    const all = [];
    async function loadOverlays() {
      const loading = related.filter(isOverlaid).map((one) => data.loadSeries(one.id));
      const overlays = (await Promise.all(loading)).filter(isOverlaid);
      all.splice(0, all.length, series, ...overlays);
      for (const one of all) one.label = overlayName(one, all);
    }
    await loadOverlays();
    const chart = explorer.create(all);
    const update = () => loadOverlays().then(() => chart.update(), dom.renderAgain);
    if (related.length) chart.children[0].after(overlayChoice(series, related, update));
    const about = [format.context(series), `${better} is better`, description];
    const lead = format.list(about, owner && `Owner: ${owner}`);
    const search = { q: series.benchmark.split("/")[0], metrics: "all" };
    return [
      h("h1", parts.breakable(name)),
      h("p.lead", lead, " · ", parts.link("related series", "benchmarks", search)),
      parts.tiles([
        [series.live ? "Latest" : "Last value", parts.valueOrStatus(series, unit)],
        ["Last measured", [format.day(series.measured), " ", !series.live && parts.badge("ended")]],
        ["30-day average", series.live && format.quantity(series.average, unit)],
        ["Two runs differ beyond", marginText(series)],
        ["Runs", format.integer(series.points.length)],
      ]),
      chart,
      series.changes.length && changesSection(series),
      scaling.create(series, catalog),
      runsSection(series),
    ];
  });
})();
