// This page lists all series with their latest values. Live ones come first, by their status.
"use strict";

dom.renderPage(async () => {
  const ORDER = ["regression", "failed", "timeout", "build_failed", "improvement", "skipped", "ok"];
  const statusOf = (one) => (one.status === "ok" ? (one.change?.kind ?? "ok") : one.status);
  const rank = (one) => (one.live ? ORDER.indexOf(statusOf(one)) : ORDER.length);
  const ratio = ({ value, average }) => (value !== null && average ? value / average : null);
  const againstAverage = (one) => format.size({ ...one, ratio: ratio(one), before: one.average });
  const size = (one) =>
    ratio(one) === null ? null : format.worsening(one.average, one.value, one.better);

  const liveWords = (one) => [
    statusOf(one) !== "failed" && statusOf(one).replace("_", " "),
    one.change?.kind,
    !["ok", "skipped"].includes(one.status) && "failing",
  ];

  function statusBadge(one) {
    if (!one.live) return parts.badge("ended");
    if (statusOf(one) !== one.change?.kind) return parts.badge(one.status);
    const { id, kind, ratio } = one.change;
    const text = `${kind} ${ratio ? format.size({ ...one, ...one.change }) : ""}`;
    return parts.link(parts.badge(kind, text), "change", { id });
  }

  const columns = [
    { key: "name", label: "Benchmark", cell: parts.seriesLink },
    { key: "status", label: "Status", cell: statusBadge, sort: rank },
    { key: "value", ...parts.quantityColumn("Latest", "value") },
    { key: "average", ...parts.quantityColumn("30-day average", "average") },
    { key: "change", label: "Against average", kind: "number", cell: againstAverage, sort: size },
    {
      key: "measured",
      label: "Last measured",
      kind: "number",
      cell: (one) => format.day(one.measured),
    },
    { label: "Recent runs", kind: "picture", cell: parts.sparkline },
  ];
  const filters = [
    { key: "status", label: "Status", values: (one) => (one.live ? liveWords(one) : []) },
    listing.LIVE_FILTER,
    ...listing.CONTEXT_FILTERS,
    { key: "param", label: "Parameter", values: (one) => format.paramPairs(one.params) },
    listing.METRIC_FILTER,
  ];
  const words = (one) => [one.name, one.machine, one.variant, one.branch];
  const { series } = await data.loadCatalog();
  const weight = (one) =>
    one.live ? Math.abs(Math.log(one.change?.ratio || 1)) : Date.parse(one.measured);
  const rows = listing.sortedBy(listing.sortedBy(series, weight, true), rank);
  const table = listing.create({ rows, columns, filters, words, noun: ["series", "series"] });
  return [dom.h("h1", "Benchmarks"), table];
});
