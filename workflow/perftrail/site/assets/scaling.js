// This script shows how the latest value grows with a numeric parameter, or with the GPU count.
"use strict";

const scaling = (() => {
  const { h, view } = dom;

  /** A dimension has a name, and as its members the series that differ only in that number. */
  function dimensionsOf(series, { series: all, gpus }) {
    const keys = ["benchmark", "metric", "unit", "variant", "branch"];
    const related = all.filter((one) => [...keys, "live"].every((key) => one[key] === series[key]));
    const others = ({ params }, key) => format.paramPairs({ ...params, [key]: "" }).join();
    const number = (value) => (value === "" || typeof value === "boolean" ? NaN : Number(value));
    const dimension = (name, isMember, x) => {
      const members = related.filter(isMember).map((one) => ({ ...one, x: x(one) }));
      return { name, members: plot.sortedByX(members.filter((one) => Number.isFinite(one.x))) };
    };
    const byParam = Object.keys(series.params).map((key) => {
      const fits = (one) =>
        one.machine === series.machine && others(one, key) === others(series, key);
      return dimension(key, fits, (one) => number(one.params[key]));
    });
    const hasSameName = (one) => one.name === series.name;
    const byGpus = dimension("GPUs", hasSameName, (one) => gpus[one.machine] || NaN);
    return [...byParam, byGpus].filter(
      ({ members }) => new Set(members.map(({ x }) => x)).size > 1,
    );
  }

  function axisType(numbers) {
    const [low, high] = format.extent(numbers);
    return low > 0 && high > 20 * low ? "log" : "linear";
  }

  function figure({ name, members }, unit) {
    const values = members.map((one) => one.value).filter((value) => value !== null);
    const { y, size, ticksuffix } = plot.axisUnit(values, unit);
    const xs = members.map((one) => one.x);
    const trace = (key, label, number) => ({
      name: label,
      x: xs,
      y: members.map((one) => y(one[key])),
      hovertext: members.map((m) =>
        plot.escape(`${name} ${m.x}: ${format.quantity(m[key], unit)}`),
      ),
      hoverinfo: "text",
      mode: "lines+markers",
      ...plot.lineStyle(number, 8),
    });
    const ticktext = xs.map((x) => x.toLocaleString("en"));
    const ticks = xs.length <= 12 && { tickvals: xs, ticktext };
    const xaxis = plot.axis({ title: { text: plot.escape(name) }, type: axisType(xs), ...ticks });
    const [low, high] = format.extent(values.map((value) => Math.log10(y(value))));
    const log = axisType(values) === "log" && plot.logTicks([low - 0.2, high + 0.2], size, unit);
    const yaxis = plot.axis({ rangemode: "tozero", ticksuffix, exponentformat: "none", ...log });
    const traces = [trace("value", "latest", 0), trace("average", "30-day average", 1)];
    return { data: traces, layout: { xaxis, yaxis } };
  }

  function table({ name, members }) {
    const first = members.find((one) => one.value);
    const link = ({ id, x }) => parts.link(x.toLocaleString("en"), "series", { id, across: name });
    const ratio = ({ value }) => (value ? `${format.quantity(value / first.value, "")}×` : "–");
    const columns = [
      { label: name, cell: (one) => [link(one), name === "GPUs" && h("small", one.machine)] },
      parts.quantityColumn("Latest", "value"),
      { label: "Against the first", kind: "number", cell: ratio },
    ];
    return parts.table(columns, members);
  }

  function create(series, catalog) {
    const dimensions = dimensionsOf(series, catalog);
    if (!dimensions.length) return null;
    const chosen = () => dimensions.find((one) => one.name === view.get("across")) ?? dimensions[0];
    const label = "The latest value at each size";
    const chart = plot.create(label, () => figure(chosen(), series.unit), 280);
    const container = h("div", table(chosen()));
    function update() {
      dom.fill(container, table(chosen()));
      chart.draw();
    }
    const options = dimensions.map(({ name }) => [name, name]);
    const menu = parts.menu("across", "Across", options, update);
    const content = [
      options.length > 1 && h("div.controls", menu),
      h("div.halves", chart, container),
    ];
    return parts.section("Scaling", h("div.card.padded", content));
  }

  return { create };
})();
