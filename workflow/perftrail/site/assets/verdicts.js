// This script sets the results of two sides against each other, for Compare and a commit's page.
"use strict";

const verdicts = (() => {
  const { h } = dom;
  const NOTABLE = ["worse", "failed", "removed", "better", "fixed", "new", "unknown"];
  const ALL = [...NOTABLE, "not measured", "skipped", "same"];

  /** This is `Margin.is_exceeded` in Python, which sends every margin with the data. */
  const isExceeded = ([share, amount], a, b) =>
    Math.abs(b - a) > Math.max(share * Math.min(Math.abs(a), Math.abs(b)), amount) * (1 + 1e-9);

  const distance = (a, b) =>
    a > 0 && b > 0
      ? Math.abs(Math.log(b / a))
      : Math.abs(b - a) / Math.max(Math.abs(a), Math.abs(b)) || 0;

  /** Each side has a `status`: a result's, its run's, "absent" or "not measured". */
  function verdictOf(a, b, tolerance) {
    if (!["ok", "skipped", "absent", "not measured"].includes(b.status)) return ["failed"];
    if ([a.status, b.status].includes("not measured")) return ["not measured"];
    if (b.status !== "ok")
      return [b.status === "absent" && a.status === "ok" ? "removed" : "skipped"];
    if (a.status !== "ok") return [["absent", "skipped"].includes(a.status) ? "new" : "fixed"];
    if (a.value === null || b.value === null || a.series.unit !== b.series.unit) {
      return ["unknown", "the units differ"];
    }
    if (a.series.machine === b.series.machine && a.hardware !== b.hardware) {
      return ["unknown", "the machine had other hardware"];
    }
    const margins = [a.series.margin, b.series.margin];
    const isBeyond = (margin) => isExceeded(margin, a.value, b.value);
    if (!isBeyond([tolerance, 0])) return ["same"];
    if (margins.includes(null)) return ["unknown", "too few runs and samples to know the noise"];
    if (!margins.every(isBeyond)) return ["same", "within the noise"];
    return [format.worsening(a.value, b.value, b.series.better) > 0 ? "worse" : "better"];
  }

  /** The configured branch comes first, and so wins where several branches have a case. */
  function indexed(cases, keyOf) {
    const side = new Map();
    for (const one of cases) {
      if (!side.has(keyOf(one))) side.set(keyOf(one), { ...one, byName: new Map() });
      const { anchor, byName } = side.get(keyOf(one));
      if (anchor === one.anchor) one.results.forEach((r) => byName.set(r.series.name, r));
    }
    return side;
  }

  function resultIn(one, name) {
    const lacking = one?.status === "ok" ? !one.is_partial && "absent" : one?.status;
    return one?.byName.get(name) ?? { status: lacking || "not measured", value: null };
  }

  /** Gives a row for each series of the cases `before` and `after`, which `keyOf` pairs up. */
  function rowsOf(before, after, keyOf, tolerance) {
    const sides = [indexed(before, keyOf), indexed(after, keyOf)];
    const keysOf = (maps) => [...new Set(maps.flatMap((map) => [...(map?.keys() ?? [])]))];
    const rows = keysOf(sides).flatMap((key) => {
      const cases = sides.map((side) => side.get(key));
      return keysOf(cases.map((one) => one?.byName)).map((name) => {
        const [a, b] = cases.map((one) => resultIn(one, name));
        const [verdict, reason] = verdictOf(a, b, tolerance);
        const series = b.series ?? a.series;
        const hasBoth = a.value !== null && b.value !== null && a.series.unit === series.unit;
        const size = hasBoth ? format.worsening(a.value, b.value, series.better) : null;
        const ratio = hasBoth ? (a.value === b.value ? 1 : b.value / a.value) : null;
        return { ...series, a, b, verdict, reason, size, ratio, before: a.value };
      });
    });
    const bySize = listing.sortedBy(rows, (r) => r.size && distance(r.a.value, r.b.value), true);
    return listing.sortedBy(bySize, (row) => ALL.indexOf(row.verdict));
  }

  /** It is written like the rows. Only if their directions differ are the rates turned over. */
  function geometricMean(rows) {
    const usable = rows.filter((row) => row.ratio > 0 && row.before > 0);
    if (!usable.length) return null;
    const common = (key) =>
      usable.every((row) => row[key] === usable[0][key]) ? usable[0][key] : "";
    const better = common("better") || "lower";
    const logs = usable.map((row) => Math.log(row.ratio) * (row.better === better ? 1 : -1));
    const ratio = Math.exp(logs.reduce((sum, one) => sum + one, 0) / logs.length);
    const size = format.size({ ratio, before: 1, unit: common("unit"), better });
    return [
      size,
      h("small", common("better") ? `${better} is better` : "in cost, so lower is better"),
    ];
  }

  function summary(rows) {
    const watched = rows.filter((row) => row.watched);
    const total = (verdict) => watched.filter((row) => row.verdict === verdict).length;
    const isCompared = watched.some((row) => row.verdict !== "not measured");
    const always = isCompared ? ["worse", "better", "same"] : [];
    const shown = ALL.filter((one) => total(one) || always.includes(one));
    return parts.tiles([
      ...shown.map((verdict) => [parts.badge(verdict), format.integer(total(verdict))]),
      ["Geometric mean", geometricMean(watched)],
    ]);
  }

  function rowsTable(rows, labels, showsAll) {
    const value = ({ status, value, series }) =>
      ["ok", "absent"].includes(status)
        ? format.quantity(value, series?.unit)
        : parts.badge(status);
    const name = (row) => {
      const hasOverlay = row.a.series && row.a.series.id !== row.id;
      return parts.seriesLink(row, hasOverlay ? { with: row.a.series.id } : {});
    };
    const columns = [
      { key: "name", label: "Benchmark", cell: name },
      { label: "Verdict", cell: (row) => [parts.badge(row.verdict), h("small", row.reason)] },
      { label: labels[0], kind: "number", cell: (row) => value(row.a) },
      { label: labels[1], kind: "number", cell: (row) => value(row.b) },
      {
        key: "change",
        label: "Change",
        kind: "number",
        cell: format.size,
        sort: (row) => row.size,
      },
      { label: "Recent runs", kind: "picture", cell: parts.sparkline },
    ];
    const each = ALL.map((verdict) => [verdict, format.capital(verdict)]);
    const options = [["all", "All"], ["notable", "What matters"], ...each];
    const values = ({ verdict }) => [verdict, NOTABLE.includes(verdict) && "notable"];
    const isCompared = rows.some((row) => row.verdict !== "not measured");
    const usual = () => isCompared && !showsAll && "notable";
    const filters = [{ key: "show", label: "Show", values, options, usual }, listing.METRIC_FILTER];
    const words = (row) => [row.name, row.machine, row.variant];
    const empty = "No such row. Choose All under Show to see every result.";
    return listing.create({
      rows,
      columns,
      words,
      empty,
      filters,
      noun: ["row"],
      pageSize: showsAll ? 25 : 100,
    });
  }

  function create(rows, labels, tolerance, { showsAll = false } = {}) {
    const rule = `Worse or better means beyond ${format.percent(1 + tolerance).slice(1)} and the
      series' noise, as in the gate. The counts are of watched series.`;
    return [summary(rows), h("p.caption", rule), rowsTable(rows, labels, showsAll)];
  }

  /** These verdicts were reached when the commits were measured. */
  function comparisonsSection(comparisons) {
    if (!comparisons.length) return null;
    const name = (one) => [
      parts.link(format.seriesName(one), "run", { id: one.run }),
      h("small", format.list(format.context({ ...one, branch: dom.site.branch }), one.problem)),
    ];
    const against = (one) => [
      parts.commitLink(one.against),
      one.is_parent && h("small", "its parent"),
    ];
    const columns = [
      { label: "Benchmark", cell: name },
      { label: "Verdict", cell: (one) => parts.badge(one.verdict) },
      { label: "Against", kind: "number", cell: against },
      parts.quantityColumn("Before", "before"),
      parts.quantityColumn("After", "after"),
      { label: "Change", kind: "number", cell: parts.sizeWithInterval },
      { label: "Rounds", kind: "number", cell: (one) => format.integer(one.rounds) },
    ];
    const rows = listing.sortedBy(comparisons, (one) => ALL.indexOf(one.verdict));
    const words = (one) => [format.seriesName(one), one.machine, one.variant];
    const table = listing.ifLong({ rows, columns, words, noun: ["row"], scope: "turns" });
    return parts.section("Measured in turns", table);
  }

  return { isExceeded, rowsOf, create, comparisonsSection };
})();
