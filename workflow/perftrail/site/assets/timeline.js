// This script shows a run's telemetry, with a panel for each quantity and a line for each GPU.
"use strict";

const timeline = (() => {
  const { h } = dom;

  function figure({ gpus, units, throttled }) {
    const fields = Object.keys(units);
    const layout = { hovermode: "x", showlegend: true, dragmode: false };
    const traces = fields.flatMap((field, panel) => {
      const readings = gpus.flatMap((gpu) => gpu[field]);
      const { peak, y, ticksuffix } = plot.axisUnit(readings, units[field]);
      const suffix = panel ? panel + 1 : "";
      const height = fields.length - 0.22;
      layout[`yaxis${suffix}`] = plot.axis({
        title: { text: field, standoff: 8 },
        ticksuffix,
        nticks: 4,
        range: [0, field === "utilization" ? 105 : y(1.15 * peak) || 1],
        domain: [(fields.length - 1 - panel) / height, (height - panel) / height],
      });
      return gpus.map((gpu, number) => ({
        name: plot.escape(gpu.name),
        x: gpu.time,
        y: gpu[field].map(y),
        hovertext: gpu[field].map((value) => format.quantity(value, units[field])),
        hoverinfo: "text",
        yaxis: `y${suffix}`,
        showlegend: !panel,
        mode: gpu.time.length < 60 ? "lines+markers" : "lines",
        ...plot.lineStyle(number, 5),
      }));
    });
    const anchor = fields.length > 1 ? `y${fields.length}` : "y";
    const title = { text: "seconds since the first repetition began" };
    layout.xaxis = plot.axis({ anchor, title, showgrid: false, showline: true, fixedrange: false });
    layout.shapes = throttled.map(({ start, end }, at) =>
      plot.fullHeightShape("rect", start, end, {
        fillcolor: plot.colour("warn", 0.16),
        line: { color: plot.colour("warn"), width: 1, dash: "dot" },
        name: "throttled",
        showlegend: !at,
      }),
    );
    return { data: traces, layout };
  }

  function describeThrottling([reason, periods]) {
    const [start, end] = [periods[0].start, periods.at(-1).end].map((t) => format.quantity(t, "s"));
    const often = periods.length > 1 ? `${periods.length} times ` : "";
    return h("p", parts.badge("stale", "throttled"), ` ${reason}, ${often}from ${start} to ${end}`);
  }

  function create(telemetry) {
    const height = 90 + 105 * Object.keys(telemetry.units).length;
    const byReason = Map.groupBy(telemetry.throttled, (period) => period.reason);
    const chart = plot.create("The GPUs' readings over time", () => figure(telemetry), height);
    return h("div.card.padded", [...byReason].map(describeThrottling), chart);
  }

  return { create };
})();
