// Plotly, in the site's colours. It is loaded only by a page that draws.
"use strict";

const DASHES = ["solid", "dash", "dot", "dashdot", "longdash"];
const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "cross", "star", "hexagon", "x"];
const LEGEND = {
  orientation: "h",
  x: 0,
  y: 1.02,
  yanchor: "bottom",
  itemclick: false,
  itemdoubleclick: false,
};

/** Plotly reads some HTML in every text. */
const inert = (text) => text.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);
const clipped = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

function colour(name, opacity = 1) {
  const probe = document.body.appendChild(h("span", { style: `color: var(--${name})` }));
  const [red, green, blue] = getComputedStyle(probe).color.match(/[\d.]+/g);
  probe.remove();
  return `rgba(${red},${green},${blue},${opacity})`;
}

/** Lines differ in dash and symbol too, not in colour alone. */
function lineStyle(number, size = 6) {
  const color = colour(`series-${number % 6}`);
  return {
    line: { color, width: 1.6, dash: DASHES[number % DASHES.length] },
    marker: { color, size, symbol: SYMBOLS[number % SYMBOLS.length] },
  };
}

const axis = (settings) => ({
  gridcolor: colour("line"),
  linecolor: colour("line"),
  zeroline: false,
  automargin: true,
  fixedrange: true,
  ...settings,
});

/** An element whose `draw` shows `figure()`. It sends Plotly's events on as its own. */
function plot(label, figure, height = 380) {
  const attributes = { role: "img", "aria-label": label, style: `height: ${height}px` };
  const node = h("div.plot", attributes);
  const themed = (background) => {
    const { data, layout } = figure();
    const font = { color: colour("muted"), family: getComputedStyle(node).fontFamily, size: 12 };
    const usual = {
      font,
      paper_bgcolor: background,
      plot_bgcolor: background,
      margin: { l: 8, r: 16, t: 8, b: 8 },
      legend: LEGEND,
      hoverlabel: {
        bgcolor: colour("card"),
        bordercolor: colour("muted"),
        font: { ...font, color: colour("text") },
      },
      dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // a finger must scroll
    };
    return { data, layout: { ...usual, ...layout } };
  };
  node.draw = async () => {
    await loadScript(`assets/plotly.min.js?${SITE.plotly}`);
    const config = {
      displayModeBar: false,
      responsive: true,
      showTips: false,
      doubleClick: "autosize",
    };
    const isFirst = !node.on;
    await Plotly.react(node, { ...themed("rgba(0,0,0,0)"), config });
    for (const name of isFirst ? ["plotly_click", "plotly_relayout"] : []) {
      node.on(name, (detail) => node.dispatchEvent(new CustomEvent(`on_${name}`, { detail })));
    }
  };
  node.save = async (title) => {
    const { data, layout } = themed(colour("card"));
    layout.title = { text: inert(title), x: 0.01, y: 0.97, font: { color: colour("text") } };
    layout.margin = { l: 60, r: 30, t: 90, b: 60 };
    const size = { format: "png", width: 1000, height: 480, scale: 2 };
    download(`${title}.png`, await Plotly.toImage({ data, layout }, size));
  };
  return node;
}

addEventListener("themechange", () => document.querySelectorAll(".plot").forEach((p) => p.draw()));
