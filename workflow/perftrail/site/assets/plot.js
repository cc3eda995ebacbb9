// This script draws Plotly charts in the site's colours. Plotly is large, so it loads on first use.
"use strict";

const plot = (() => {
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

  /** Plotly reads some HTML in every text, so names and commit subjects must be escaped. */
  const escape = (text) => text.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);
  const truncate = (text, max) => (text.length > max ? `${text.slice(0, max - 1)}…` : text);
  const sortedByX = (points) => points.toSorted((a, b) => a.x - b.x);

  /** Plotly cannot read CSS variables, so an element resolves them first. */
  function colour(name, opacity = 1) {
    const probe = document.body.appendChild(dom.h("span", { style: `color: var(--${name})` }));
    const [red, green, blue] = getComputedStyle(probe).color.match(/[\d.]+/g);
    probe.remove();
    return `rgba(${red},${green},${blue},${opacity})`;
  }

  /** Lines differ in dash and symbol too, since not everyone can tell the colours apart. */
  function lineStyle(number, size) {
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

  /** Chooses the unit in which the largest value reads best. `y` converts a value to that unit. */
  function axisUnit(values, baseUnit) {
    const [, peak] = format.extent([0, ...values.map(Math.abs)]);
    const [unit, size] = format.displayUnit(peak, baseUnit);
    const y = (value) => (value === null ? null : value / size);
    return { peak, size, y, ticksuffix: escape(` ${unit} `) };
  }

  /** Plotly would give only the powers of ten a unit. `low` and `high` are logarithms. */
  function logTicks([low, high], size, unit) {
    const [span, ticks] = [high - low, []];
    const fine =
      span > 0.3 ? [1, 1.5, 2, 3, 4, 5, 7] : Array.from({ length: 45 }, (_, at) => 1 + at / 5);
    const steps = span > 3 ? [1] : span > 1 ? [1, 2, 5] : fine;
    for (let power = Math.floor(low); power <= high; power += Math.ceil(span / 8)) {
      ticks.push(...steps.map((step) => step * 10 ** power));
    }
    const shown = ticks.filter((tick) => 10 ** low <= tick && tick <= 10 ** high);
    const tickvals = shown.filter((_, at) => at % Math.ceil(shown.length / 9) === 0);
    const ticktext = tickvals.map((tick) => escape(`${format.quantity(tick * size, unit)} `));
    return { type: "log", range: [low, high], tickvals, ticktext, ticksuffix: "" };
  }

  function fullHeightShape(type, x0, x1, style) {
    return { type, x0, x1, yref: "paper", y0: 0, y1: 1, layer: "below", ...style };
  }

  /** Makes an element whose `draw` shows `figure()`. It passes Plotly's events on as its own. */
  function create(label, figure, height = 380) {
    const style = `height: ${height}px`;
    const node = dom.h("div.plot", { role: "img", "aria-label": label, style });
    const themed = (background) => {
      const { data: traces, layout } = figure();
      const font = { color: colour("muted"), family: getComputedStyle(node).fontFamily, size: 12 };
      const defaults = {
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
        // On a touch screen, dragging must scroll the page.
        dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
      };
      return { data: traces, layout: { ...defaults, ...layout } };
    };
    const draw = async () => {
      await data.loadScript("assets/plotly.min.js", dom.site.plotly);
      const config = {
        displayModeBar: false,
        responsive: true,
        showTips: false,
        doubleClick: "autosize",
      };
      const isFirst = !node.on;
      if (isFirst) dom.fill(node).setAttribute("role", "img");
      await Plotly.react(node, { ...themed("rgba(0,0,0,0)"), config });
      for (const name of isFirst ? ["plotly_click", "plotly_relayout"] : []) {
        node.on(name, (detail) => node.dispatchEvent(new CustomEvent(`on_${name}`, { detail })));
      }
    };
    const showError = (error) => dom.fill(node, dom.alertOf(error)).setAttribute("role", "group");
    node.draw = () => draw().catch(showError);
    node.save = async (title) => {
      const image = themed(colour("card"));
      const font = { color: colour("text") };
      image.layout.title = { text: escape(title), x: 0.01, y: 0.97, font };
      image.layout.margin = { l: 60, r: 30, t: 90, b: 60 };
      const size = { format: "png", width: 1000, height: 480, scale: 2 };
      dom.download(`${title}.png`, await Plotly.toImage(image, size));
    };
    return node;
  }

  const redraw = () => document.querySelectorAll(".plot").forEach((chart) => chart.draw());
  addEventListener("themechange", redraw);

  return {
    LEGEND,
    escape,
    truncate,
    sortedByX,
    colour,
    lineStyle,
    axis,
    axisUnit,
    logTicks,
    fullHeightShape,
    create,
  };
})();
