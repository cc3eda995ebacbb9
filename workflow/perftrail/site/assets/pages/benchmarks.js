"use strict";

const drift = ({ value, average }) => (value !== null && average ? value / average : null);
const RANKS = ["regression", "failed", "timeout", "build_failed", "improvement", "skipped", "ok"];
const standing = (one) => (one.status === "ok" ? (one.change?.kind ?? "ok") : one.status);

const statusWords = (one) => [
  standing(one) !== "failed" && standing(one).replace("_", " "),
  one.change?.kind,
  !["ok", "skipped"].includes(one.status) && "failing",
];

function standingBadge(one) {
  if (standing(one) !== one.change?.kind) return badge(one.status);
  const { id, kind, ratio, before } = one.change;
  return h(
    "a",
    { href: link("change", { id }) },
    badge(kind, `${kind} ${ratio ? percent(ratio, before) : ""}`),
  );
}

page(async () => {
  const { series } = await loadCatalog();
  const number = (key, label) => ({
    key,
    label,
    kind: "number",
    cell: (one) => quantity(one[key], one.unit),
    sort: (one) => one[key],
  });
  const columns = [
    { key: "name", label: "Benchmark", cell: seriesLink, sort: (one) => one.name },
    {
      key: "status",
      label: "Status",
      cell: standingBadge,
      sort: (s) => RANKS.indexOf(standing(s)),
    },
    number("value", "Latest"),
    number("average", "30-day average"),
    {
      key: "change",
      label: "Against average",
      kind: "number",
      cell: (one) => percent(drift(one), one.average),
      sort: (one) => (drift(one) === null ? null : worsening(one.average, one.value, one.better)),
    },
    { label: "Recent runs", kind: "picture", cell: (one) => sparkline(one.spark) },
  ];
  const filters = [
    { key: "status", label: "Status", values: statusWords },
    ...PLACE_FILTERS,
    { key: "param", label: "Parameter", values: (one) => paramWords(one.params) },
    METRIC_FILTER,
  ];
  const text = (one) => [one.name, one.machine, one.variant, one.branch].join(" ");
  const rows = sortedBy(series, (one) => RANKS.indexOf(standing(one)));
  return [
    h("h1", "Benchmarks"),
    listing({ rows, columns, filters, text, noun: ["series", "series"] }),
  ];
});
