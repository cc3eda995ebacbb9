// A run's telemetry over time: a panel for each quantity, and a line for each GPU.
"use strict";

function timelineFigure({ gpus, units, throttled }) {
  const fields = Object.keys(units);
  const layout = { hovermode: "x", showlegend: true, dragmode: false };
  const data = fields.flatMap((field, panel) => {
    const peak = extent([0, ...gpus.flatMap((gpu) => gpu[field])])[1];
    const [unit, size] = displayUnit(peak, units[field]);
    const suffix = panel ? panel + 1 : "";
    layout[`yaxis${suffix}`] = axis({
      title: { text: field, standoff: 8 },
      ticksuffix: ` ${unit} `,
      nticks: 4,
      range: [0, field === "utilization" ? 105 : (1.15 * peak) / size || 1],
      domain: [
        (fields.length - 1 - panel) / (fields.length - 0.22),
        (fields.length - 0.22 - panel) / (fields.length - 0.22),
      ],
    });
    return gpus.map((gpu, number) => ({
      name: inert(gpu.name),
      x: gpu.time,
      y: gpu[field].map((value) => (value === null ? null : value / size)),
      hovertext: gpu[field].map((value) => quantity(value, units[field])),
      hoverinfo: "text",
      yaxis: `y${suffix}`,
      showlegend: !panel,
      mode: gpu.time.length < 60 ? "lines+markers" : "lines",
      ...lineStyle(number, 5),
    }));
  });
  const anchor = fields.length > 1 ? `y${fields.length}` : "y";
  const title = { text: "seconds since the first repetition began" };
  layout.xaxis = axis({ anchor, title, showgrid: false, showline: true, fixedrange: false });
  layout.shapes = throttled.map(({ start, end }, at) => ({
    type: "rect",
    yref: "paper",
    layer: "below",
    x0: start,
    x1: end,
    y0: 0,
    y1: 1,
    fillcolor: colour("warn", 0.16),
    line: { color: colour("warn"), width: 1, dash: "dot" },
    name: "throttled",
    showlegend: !at,
  }));
  return { data, layout };
}

function timeline(telemetry) {
  const height = 90 + 105 * Object.keys(telemetry.units).length;
  const reasons = Map.groupBy(telemetry.throttled, (spell) => spell.reason);
  const told = [...reasons].map(([reason, spells]) => {
    const [start, end] = [spells[0].start, spells.at(-1).end].map((time) => quantity(time, "s"));
    const often = spells.length > 1 ? `${spells.length} times ` : "";
    return h("p", badge("stale", "throttled"), ` ${reason}, ${often}from ${start} to ${end}`);
  });
  const chart = plot("The GPUs' readings over time", () => timelineFigure(telemetry), height);
  return section("GPU telemetry", h("div.card.padded", told, chart));
}
