// This script shows why a commit is slower: the functions that differ, and a flame graph.
"use strict";

const explanation = (() => {
  const { h } = dom;
  const [MAX_ROWS, MAX_DIFFS, MAX_LEVELS, LEVEL_HEIGHT] = [12, 3, 24, 26];
  const seconds = (value) => format.quantity(value, "s");
  const signed = (value) => (value > 0 ? "+" : "") + seconds(value);

  function rowsTable(rows) {
    const name = (row) => [
      [h("code", { title: row.name }, plot.truncate(row.name, 160)), " "],
      row.changed && [h("span.tag", "changed"), " "],
      row.dependency && h("span.tag", row.dependency),
      h("small", format.list(row.file, row.caller && `called from ${row.caller}`)),
    ];
    const difference = ({ difference }) =>
      h("strong", { "data-word": difference > 0 ? "worse" : "better" }, signed(difference));
    const share = ({ share }) => (share ? `${format.integer(100 * share)}%` : "");
    const columns = [
      { label: "Function or kernel", cell: name },
      { label: "Difference", kind: "number", cell: difference },
      { label: "Share", kind: "number", cell: share },
      parts.quantityColumn("Before", "before", "s"),
      parts.quantityColumn("After", "after", "s"),
    ];
    const caption = "Own time in one execution, where it differs by more than the noise.";
    return [h("p.caption", caption), h("div.card", parts.table(columns, rows.slice(0, MAX_ROWS)))];
  }

  function changedLines(rows) {
    const slower = rows.filter((row) => row.lines && row.difference > 0);
    const files = new Map(slower.map((row) => [row.lines, row.file]));
    const line = (text) => h("span", { "data-sign": text[0] }, `${text}\n`);
    const block = ([lines, file]) => [
      h("p.caption", `What changed in ${file}`),
      parts.log(file, lines.split("\n").map(line)),
    ];
    return [...files].slice(0, MAX_DIFFS).map(block);
  }

  function flameFigure(nodes) {
    const [, largest] = format.extent(nodes.map((node) => Math.abs(node.difference)));
    const colour = ({ difference }) => {
      const strength = 0.15 + (0.45 * Math.abs(difference)) / largest;
      return difference ? plot.colour(difference > 0 ? "bad" : "good", strength) : neutral;
    };
    const neutral = plot.colour("sunken");
    const hover = ({ name, file, before, after, difference }) =>
      [plot.truncate(name, 80), file, `${seconds(before)} → ${seconds(after)} with its callees`]
        .concat(difference ? `${signed(difference)} of own time` : [])
        .filter(Boolean)
        .map(plot.escape)
        .join("<br>");
    const children = nodes.map(() => 0);
    for (const { parent, after } of nodes) if (parent !== null) children[parent] += after;
    const trace = {
      type: "icicle",
      ids: nodes.map((_, at) => `n${at}`),
      parents: nodes.map(({ parent }) => (parent === null ? "" : `n${parent}`)),
      labels: nodes.map(({ name }) => plot.escape(plot.truncate(name, 40))),
      values: nodes.map(({ after }, at) => Math.max(0, after - children[at])),
      hovertext: nodes.map(hover),
      hoverinfo: "text",
      maxdepth: MAX_LEVELS,
      tiling: { orientation: "v", flip: "y" },
      leaf: { opacity: 1 },
      marker: { colors: nodes.map(colour), line: { color: plot.colour("card"), width: 1.5 } },
      textfont: { color: plot.colour("text") },
      textposition: "middle center",
    };
    return { data: [trace], layout: { uniformtext: { minsize: 11, mode: "hide" } } };
  }

  function flameGraph(nodes) {
    const depths = [];
    for (const { parent } of nodes) depths.push(parent === null ? 1 : depths[parent] + 1);
    const levels = Math.min(MAX_LEVELS, format.extent(depths)[1] + 1);
    const caption = `Each function stands on its caller, and is as wide as its time after the change.
      Red ones have more own time than before, and green ones less. Click one to zoom in.`;
    const chart = plot.create("Flame graph", () => flameFigure(nodes), 40 + levels * LEVEL_HEIGHT);
    return [h("p.caption", caption), h("div.card.padded", chart)];
  }

  function downloads(profiles) {
    const link = (path, at) => {
      const side = ["before", "after"][at];
      const href = parts.fileAddress(path, "profile.folded");
      return h("a.button", { href, download: `${side}.folded` }, `Profile ${side}`);
    };
    const caption = "These are folded stacks in microseconds, which speedscope opens.";
    return [h("p.caption", caption), h("p.buttons", profiles.map(link))];
  }

  function create({ summary, rows, facts, flame, profiles }) {
    const nodes = data.unpack(flame);
    return parts.section(
      "Explanation",
      h(
        "div.card.padded",
        h("strong", summary),
        facts.map((fact) => h("small", fact)),
      ),
      rows.length && rowsTable(rows),
      changedLines(rows),
      nodes.length && flameGraph(nodes),
      profiles.length && downloads(profiles),
    );
  }

  return { create };
})();
