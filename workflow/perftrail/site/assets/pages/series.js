"use strict";

/** The same benchmark on other machines, variants and branches, to be drawn beside it. */
function overlays(series, relatives, onchange) {
  const boxes = relatives.map((one) =>
    h("input", { type: "checkbox", value: one.id, checked: chosenOverlays().includes(one.id) }),
  );
  const update = () => {
    view.set({
      with: boxes
        .filter((box) => box.checked)
        .map((box) => box.value)
        .join(),
    });
    onchange();
  };
  const labels = relatives.map((one, at) =>
    h("label", boxes[at], overlayName(one, series, ...relatives)),
  );
  return h("fieldset.overlays", { onchange: update }, h("legend", "Overlay"), labels);
}

const chosenOverlays = () => view.get("with").split(",");

function overlayName(one, ...others) {
  const keys = ["machine", "variant", "branch"];
  const differing = keys.filter((key) => others.some((other) => other[key] !== one[key]));
  return differing.map((key) => one[key] ?? "no branch").join(" · ");
}

function changesOf({ changes, unit }) {
  const columns = [
    {
      label: "Where",
      cell: (c) => h("a", { href: link("change", { id: c.id }) }, capital(c.place)),
    },
    { label: "State", cell: changeBadge },
    { label: "Before", kind: "number", cell: (one) => quantity(one.before, unit) },
    { label: "After", kind: "number", cell: (one) => quantity(one.after, unit) },
    { label: "Change", kind: "number", cell: (one) => percent(one.ratio, one.before) },
  ];
  return section(
    "Changes",
    h(
      "div.card",
      table(
        columns,
        sortedBy(changes, (c) => c.at, true),
      ),
    ),
  );
}

function runsOf({ points, unit }) {
  const value = (point) =>
    point.value === null ? badge(point.status) : quantity(point.value, unit);
  const runLink = (point) =>
    h("a", { href: link("run", { id: point.path }) }, minute(point.measured));
  const columns = [
    {
      label: "Commit",
      cell: (p) => [describeMoment(p.moment), h("small", [p.reason, p.left_out].join(" "))],
    },
    { key: "value", label: "Value", kind: "number", cell: value, sort: (point) => point.value },
    { key: "run", label: "Run", kind: "number", cell: runLink, sort: (point) => point.measured },
  ];
  const text = ({ moment: m, status }) => [m.commit, m.subject, m.author, m.tags, status].join(" ");
  const rows = points.toReversed();
  return section("Runs", listing({ rows, columns, text, noun: ["run"], pageSize: 10 }));
}

function marginOf({ margin, unit }) {
  if (!margin) return "–";
  return margin[1] ? `±${quantity(margin[1], unit)}` : percent(1 + margin[0]).replace("+", "±");
}

page(async () => {
  const series = await loadSeries(view.get("id"));
  const catalog = await loadCatalog();
  const relatives = catalog.series.filter(
    (one) => one.name === series.name && one.unit === series.unit && one.id !== series.id,
  );
  const all = [];
  async function gather() {
    const isChosen = ({ id }) => chosenOverlays().includes(id);
    const others = await Promise.all(relatives.filter(isChosen).map(({ id }) => loadSeries(id)));
    all.splice(0, all.length, series, ...others.filter(isChosen));
    for (const one of all) one.label = overlayName(one, ...all);
  }
  await gather();
  const chart = explorer(all);
  if (relatives.length) {
    chart.children[0].after(overlays(series, relatives, () => gather().then(() => chart.update())));
  }
  const about = [whereabouts(series), `${series.better} is better`, series.description];
  const related = link("benchmarks", { q: series.benchmark.split("/")[0], metrics: "all" });
  return [
    h("h1", series.name),
    h("p.lead", [...about, series.owner && `Owner: ${series.owner}`].filter(Boolean).join(" · "), [
      " · ",
      h("a", { href: related }, "related series"),
    ]),
    tiles([
      [
        "Latest",
        series.value === null ? badge(series.status) : quantity(series.value, series.unit),
      ],
      ["30-day average", quantity(series.average, series.unit)],
      ["Two runs differ beyond", marginOf(series)],
      ["Runs", WHOLE.format(series.points.length)],
    ]),
    chart,
    series.changes.length && changesOf(series),
    scaling(series, catalog),
    runsOf(series),
  ];
});
