// How a benchmark's latest value grows with a numeric parameter, or with the number of GPUs.
"use strict";

/** Each dimension along which `series` has relatives: its name, and them in order. */
function dimensionsOf(series, { series: all, gpus }) {
  const same = (one, keys) => keys.every((key) => one[key] === series[key]);
  const kin = all.filter((one) => same(one, ["benchmark", "metric", "unit", "variant", "branch"]));
  const others = ({ params }, key) => paramWords({ ...params, [key]: "" }).join();
  const number = (value) => (value === "" || typeof value === "boolean" ? NaN : Number(value));
  const dimensions = Object.keys(series.params).map((key) => ({
    name: key,
    members: kin
      .filter((one) => same(one, ["machine"]) && others(one, key) === others(series, key))
      .map((one) => ({ ...one, x: number(one.params[key]) })),
  }));
  dimensions.push({
    name: "GPUs",
    members: kin
      .filter((one) => one.name === series.name)
      .map((one) => ({ ...one, x: gpus[one.machine] || NaN })),
  });
  return dimensions
    .map(({ name, members }) => ({
      name,
      members: members.filter((one) => Number.isFinite(one.x)).sort((a, b) => a.x - b.x),
    }))
    .filter(({ members }) => new Set(members.map((one) => one.x)).size > 1);
}

function scalingFigure({ name, members }, series) {
  const values = members.map((one) => one.value).filter((value) => value !== null);
  const [unit, size] = displayUnit(extent([0, ...values.map(Math.abs)])[1], series.unit);
  const xs = members.map((one) => one.x);
  const isWide = (numbers) =>
    extent(numbers)[0] > 0 && extent(numbers)[1] > 20 * extent(numbers)[0];
  const trace = (key, label, number) => ({
    name: label,
    x: xs,
    y: members.map((one) => (one[key] === null ? null : one[key] / size)),
    hovertext: members.map((one) => inert(`${name} ${one.x}: ${quantity(one[key], one.unit)}`)),
    hoverinfo: "text",
    mode: "lines+markers",
    ...lineStyle(number, 8),
  });
  const ticks = xs.length <= 12 && {
    tickvals: xs,
    ticktext: xs.map((x) => x.toLocaleString("en")),
  };
  return {
    data: [trace("value", "latest", 0), trace("average", "30-day average", 1)],
    layout: {
      xaxis: axis({ title: { text: inert(name) }, type: isWide(xs) ? "log" : "linear", ...ticks }),
      yaxis: axis({
        type: isWide(values) ? "log" : "linear",
        rangemode: "tozero",
        ticksuffix: inert(` ${unit} `),
        exponentformat: "none",
        ...(isWide(values) && { dtick: 1 }),
      }),
    },
  };
}

function scaling(series, catalog) {
  const dimensions = dimensionsOf(series, catalog);
  if (!dimensions.length) return null;
  const chosen = () => dimensions.find(({ name }) => name === view.get("across")) ?? dimensions[0];
  const chart = plot("The latest value at each size", () => scalingFigure(chosen(), series), 280);
  const place = h("div");
  function update() {
    const { name, members } = chosen();
    const first = members.find((one) => one.value);
    const itsLink = (one) =>
      h("a", { href: link("series", { id: one.id, across: name }) }, one.x.toLocaleString("en"));
    const columns = [
      { label: name, cell: (one) => [itsLink(one), name === "GPUs" && h("small", one.machine)] },
      { label: "Latest", kind: "number", cell: (one) => quantity(one.value, one.unit) },
      {
        label: "Against the first",
        kind: "number",
        cell: (one) => (one.value && first ? `${quantity(one.value / first.value, "")}×` : "–"),
      },
    ];
    fill(place, table(columns, members));
    if (chart.isConnected) chart.draw();
  }
  update();
  const options = dimensions.map(({ name }) => [name, name]);
  const controls =
    options.length > 1 && h("div.controls", menu("across", "Across", options, update));
  return section("Scaling", h("div.card.padded", controls, h("div.halves", chart, place)));
}
