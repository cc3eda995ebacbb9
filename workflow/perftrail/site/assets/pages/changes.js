"use strict";

page(async () => {
  const ranked = sortedBy(await loadAll("changes"), (one) => one.rank);
  const rows = sortedBy(ranked, ({ open, notable }) => (open ? 0 : notable ? 1 : 2));
  const name = (one) => [
    h("a", { href: link("change", { id: one.id }) }, seriesName(one)),
    h("small", whereabouts(one)),
  ];
  const columns = [
    { key: "name", label: "Benchmark", cell: name, sort: seriesName },
    { key: "state", label: "State", cell: changeBadge, sort: (one) => one.state },
    {
      key: "size",
      label: "Change",
      kind: "number",
      cell: (one) => percent(one.ratio, one.before),
      sort: (one) => (one.ratio === null && one.before !== 0 ? null : worsening(one.before, one.after, one.better)),
    },
    { label: "Where", kind: "prose", cell: (one) => capital(one.place) },
    { key: "date", label: "Date", kind: "number", cell: (c) => day(c.time), sort: (c) => c.time },
  ];
  const filters = [
    { key: "kind", label: "Kind", values: (one) => [one.kind] },
    { key: "state", label: "State", values: (one) => [one.state, one.open ? "open" : !one.notable && "settled"] },
    ...PLACE_FILTERS,
  ];
  const text = (one) =>
    [seriesName(one), one.machine, one.variant, one.place, one.id, one.group, one.note].join(" ");
  return [h("h1", "Changes"), listing({ rows, columns, filters, text, noun: ["change"] })];
});
