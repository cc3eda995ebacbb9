"use strict";

const NOTABLE = ["worse", "failed", "removed", "better", "mended", "new", "unknown"];
const WORDS = [...NOTABLE, "skipped", "same"];

/** As `Margin.is_exceeded` in analysis/noise.py, which gives each series its margin. */
const isExceeded = ([share, amount], a, b) =>
  Math.abs(b - a) > Math.max(share * Math.min(Math.abs(a), Math.abs(b)), amount);

const distance = (a, b) =>
  a > 0 && b > 0
    ? Math.abs(Math.log(b / a))
    : Math.abs(b - a) / Math.max(Math.abs(a), Math.abs(b)) || 0;

/** A side's machine or variant. If only the other side names one, it is that. */
const chosen = (side, key) =>
  view.get(`${side}_${key}`) || view.get(`a_${key}`) || view.get(`b_${key}`);

/** A side's results, by what pairs them with the other side's. */
async function resultsOf(side, moment, catalog) {
  const found = await lookUp("moments", moment.key, "commit");
  const results = new Map();
  found.series.forEach((index, at) => {
    const series = catalog.series[index];
    const keys = ["machine", "variant"];
    if (keys.some((key) => chosen(side, key) && chosen(side, key) !== series[key])) return;
    const name = JSON.stringify([
      series.name,
      keys.map((key) => (chosen(side, key) ? "" : series[key])),
    ]);
    const result = { series, value: found.values[at], hardware: found.hardware[at] };
    if (!results.has(name)) results.set(name, result); // the configured branch comes first
  });
  return results;
}

/** The verdict, and why it is no more definite. */
function judge(a, b, tolerance) {
  const isMeasured = (side) => typeof side?.value === "number";
  if (b && !isMeasured(b)) return [b.value === "skipped" ? "skipped" : "failed"];
  if (!b) return [isMeasured(a) ? "removed" : "skipped"];
  if (!isMeasured(a)) return [a && a.value !== "skipped" ? "mended" : "new"];
  if (a.series.unit !== b.series.unit) return ["unknown", "the units differ"];
  if (a.series.machine === b.series.machine && a.hardware !== b.hardware) {
    return ["unknown", "the machine had other hardware"];
  }
  const margins = [a.series.margin, b.series.margin];
  if (!isExceeded([tolerance, 0], a.value, b.value)) return ["same"];
  if (margins.includes(null)) return ["unknown", "too few runs and samples to know the noise"];
  if (!margins.every((one) => isExceeded(one, a.value, b.value))) {
    return ["same", "within the noise"];
  }
  return [worsening(a.value, b.value, b.series.better) > 0 ? "worse" : "better"];
}

function pair(before, after, tolerance) {
  const rows = [...new Set([...after.keys(), ...before.keys()])].map((name) => {
    const [a, b] = [before.get(name), after.get(name)];
    const [word, why] = judge(a, b, tolerance);
    const { series } = b ?? a;
    const ratio = a?.series.unit === series.unit && b?.value / a.value;
    const harm = ratio || ratio === 0 ? worsening(a.value, b.value, series.better) : null;
    return { ...series, a, b, word, why, harm, ratio: harm === null ? null : ratio };
  });
  const bySize = sortedBy(rows, (row) => row.harm && distance(row.a.value, row.b.value), true);
  return sortedBy(bySize, (row) => WORDS.indexOf(row.word));
}

function summary(rows) {
  const watched = rows.filter((row) => row.watched);
  const groups = Map.groupBy(watched, (row) => row.word);
  const total = (word) => groups.get(word)?.length ?? 0;
  const logs = watched
    .filter((row) => row.ratio > 0 && row.a.value > 0)
    .map((row) => Math.log(row.ratio) * (row.better === "lower" ? 1 : -1));
  const mean = logs.reduce((sum, one) => sum + one, 0) / logs.length;
  const overall = `${percent(Math.exp(Math.abs(mean))).slice(1)} ${mean > 0 ? "worse" : "better"}`;
  const shown = WORDS.filter((word) => total(word) || ["worse", "better", "same"].includes(word));
  return tiles([
    ...shown.map((word) => [badge(word), WHOLE.format(total(word))]),
    ["Geometric mean", logs.length && (mean ? overall : "no change")],
  ]);
}

function rowsTable(rows) {
  const value = (side) =>
    typeof side?.value === "string" ? badge(side.value) : quantity(side?.value, side?.series.unit);
  const name = (row) => {
    const other = row.a && row.b && row.a.series.id !== row.id && { with: row.a.series.id };
    return seriesLink(row, other || {});
  };
  const columns = [
    { key: "name", label: "Benchmark", cell: name, sort: (row) => row.name },
    { label: "Verdict", cell: (row) => [badge(row.word), h("small", row.why)] },
    { label: "A", kind: "number", cell: (row) => value(row.a) },
    { label: "B", kind: "number", cell: (row) => value(row.b) },
    {
      key: "change",
      label: "Change",
      kind: "number",
      cell: (r) => percent(r.ratio, r.a?.value),
      sort: (r) => r.harm,
    },
    { label: "Recent runs", kind: "picture", cell: (row) => sparkline(row.spark) },
  ];
  const show = {
    key: "show",
    label: "Show",
    values: ({ word }) => [word, NOTABLE.includes(word) && "notable"],
    options: [["notable", "What matters"], ["all", "All"], ...WORDS.map((w) => [w, capital(w)])],
  };
  const text = (row) => [row.name, row.machine, row.variant].join(" ");
  const empty = "No such difference. Choose All under Show to see every row.";
  return listing({ rows, columns, text, empty, filters: [show, METRIC_FILTER], noun: ["row"] });
}

function sideControls(side, moment, catalog, update) {
  const commits = catalog.moments
    .toReversed()
    .map((m) => [
      m.key,
      [
        m.commit && short(m.commit),
        m.tags.join(" "),
        m.commit ? day(m.time) : minute(m.time),
        m.subject.slice(0, 60),
      ]
        .filter(Boolean)
        .join(" · "),
    ]);
  const places = ["machine", "variant"].map((key) => {
    const [, ...names] = optionsOf(catalog.series, { values: (one) => [one[key]] });
    return (
      names.length > 1 &&
      menu(`${side}_${key}`, capital(key), [["", "Like with like"], ...names], update)
    );
  });
  const commit = menu(side, moment.commit ? "Commit" : "Night", commits, update, moment.key);
  commit.classList.add("wide");
  return h(
    "fieldset.card.padded",
    h("legend", side === "a" ? "A, from" : "B, to"),
    h("div.controls", commit, places),
  );
}

/** The address may name a commit by a tag, or by the start of its hash. */
function momentOf(side, { moments }) {
  const name = view.get(side);
  if (!name) {
    const line = moments.filter((moment) => moment.on_line);
    const [last, previous = last] = (line.length ? line : moments).toReversed();
    return side === "a" ? previous : last;
  }
  const exact = moments.find(({ key, tags }) => key === name || tags.includes(name));
  const fitting = exact ? [exact] : moments.filter(({ key }) => key.startsWith(name));
  if (fitting.length !== 1) throw new Missing(`"${name}" does not name one measured commit.`);
  return fitting[0];
}

page(async () => {
  const catalog = await loadCatalog();
  if (!catalog.moments.length) throw new Missing("Nothing has been measured yet.");
  const [controls, outcome] = [h("div.halves"), h("div")];
  const ends = () => ["a", "b"].map((side) => momentOf(side, catalog));

  async function update() {
    const [a, b] = ends();
    view.set({ a: a.key, b: b.key });
    const asked = location.hash;
    const sides = await Promise.all([resultsOf("a", a, catalog), resultsOf("b", b, catalog)]);
    if (asked !== location.hash) return;
    const rows = pair(...sides, catalog.tolerance);
    const rule = `Worse or better means beyond ${percent(1 + catalog.tolerance).slice(1)} and
      the series' noise, as in the gate. The counts are of watched series.`;
    const again =
      a.commit &&
      b.commit &&
      a !== b &&
      `perftrail compare ${a.commit.slice(0, 12)} ${b.commit.slice(0, 12)}`;
    fill(
      outcome,
      summary(rows),
      h("p.caption", rule),
      rowsTable(rows),
      again &&
        command(
          again,
          "These runs were made at different times. To be sure, measure the two in turns:",
        ),
    );
  }

  async function rebuild() {
    await update();
    fill(
      controls,
      ends().map((end, at) => sideControls("ab"[at], end, catalog, update)),
    );
  }

  function swap() {
    for (const key of ["", "_machine", "_variant"]) {
      view.set({ [`a${key}`]: view.get(`b${key}`), [`b${key}`]: view.get(`a${key}`) });
    }
    rebuild();
  }

  await rebuild();
  return [h("div.title", h("h1", "Compare"), button("Swap A and B", swap)), controls, outcome];
});
