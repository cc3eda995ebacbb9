// This script builds what several pages show. templates/parts.html does so for the static pages.
"use strict";

const parts = (() => {
  const { h, view } = dom;

  const link = (text, page, state, tag = "a") => h(tag, { href: dom.address(page, state) }, text);
  const button = (text, onclick, id) => h("button", { type: "button", onclick, id }, text);
  const section = (title, ...content) => h("section", h("h2", title), content);
  const field = (label, control) => h("div.field", h("label", { for: control.id }, label), control);
  const picture = (...shapes) =>
    h("svg.spark", { viewBox: "0 0 100 28", "aria-hidden": "true" }, shapes);

  /** A long name may wrap after any dot or slash, so that its words stay whole. */
  const breakable = (name) => name.split(/(?<=[./])/).map((part, at) => [at > 0 && h("wbr"), part]);

  /** site.css gives each word a colour and a sign. */
  const badge = (word, text = word.replace("_", " ")) =>
    h("span.badge", { "data-word": word }, text);

  const changeBadge = ({ kind, state, is_notable }) =>
    badge(is_notable ? kind : "settled", `${state} ${kind}`);

  /** A harness can report failed results and still exit with 0. */
  const runBadge = ({ status, has_failed }) =>
    status === "ok" && has_failed ? badge("failed", "results failed") : badge(status);

  const valueOrStatus = ({ value, status }, unit) =>
    value === null ? badge(status) : format.quantity(value, unit);

  const commitLink = (hash) =>
    link(h("code", { title: hash }, format.shortHash(hash)), "commit", { id: hash });

  const revisionLink = ({ key, commit, time }) =>
    commit ? commitLink(commit) : link(format.minute(time), "commit", { id: key });

  const changeLink = (one) => [
    link(breakable(one.name), "change", { id: one.id }),
    h("small", format.context(one)),
  ];

  /** Each hash in the phrase that says where a change lies becomes a link. */
  function changePlace({ place, before_commit, after_commit, commits }) {
    const hashes = [before_commit, after_commit, commits[0], commits.at(-1)];
    const linked = (text) => {
      const hash = hashes.find((one) => text.length === 8 && one?.startsWith(text));
      return hash ? commitLink(hash) : text;
    };
    return format
      .capital(place)
      .split(/\b([0-9a-f]{8})\b/)
      .map(linked);
  }

  function sizeWithInterval({ ratio, low, high, before, unit, better }) {
    const size = (one) => format.size({ ratio: one, before, unit, better });
    return [size(ratio), low !== null && h("small", `${size(low)} to ${size(high)}`)];
  }

  const log = (name, text) =>
    h("pre.log", { tabindex: 0, role: "region", "aria-label": name }, text);
  const logs = (run) =>
    run.logs.map(({ name, text }) => [h("p.caption", `The end of ${name}`), log(name, text)]);

  function fileAddress(run, file) {
    return `../runs/${`${run}/${file}`.split("/").map(encodeURIComponent).join("/")}`;
  }

  function revision(one) {
    const tags = one.tags?.map((tag) => [h("span.tag", tag), " "]);
    return [revisionLink(one), " ", tags, one.subject];
  }

  function seriesLink(series, state) {
    const context = format.context(series);
    const name = link(breakable(series.name), "series", { id: series.id, ...state });
    return [name, context && h("small", context)];
  }

  /** site/spark.py writes one character for each run: its height, or "!" if it failed. */
  function sparkline({ spark }) {
    const x = (at) => (spark.length > 1 ? 3 + (at * 94) / (spark.length - 1) : 50).toFixed(1);
    const runs = [...spark].map((code, at) => ({ code, x: x(at), y: 26 - parseInt(code, 36) }));
    const line = runs.filter(({ y }) => y).map(({ x, y }) => `${x} ${y}`);
    const failures = runs.filter(({ code }) => code === "!").map(({ x }) => `M${x} 22v5`);
    return picture(
      line.length && h("path", { d: `M${line.join(" ")}` }),
      line.length && h("path.last", { d: `M${line.at(-1)}h0` }),
      failures.length && h("path.failures", { d: failures.join("") }),
    );
  }

  /** Both take pairs of a label and its content, and leave out those that have no content. */
  const facts = (pairs) => h("dl.facts", pairs.map(definition));
  const tiles = (pairs) => h("dl.tiles", pairs.map(definition));
  const definition = ([label, content]) => content && h("div", h("dt", label), h("dd", content));

  function command(text, purpose) {
    const code = h("pre", text);
    const copy = button("Copy", async () => {
      getSelection().selectAllChildren(code);
      // Over plain http there is no clipboard object, so the user copies the selection.
      const writing = navigator.clipboard?.writeText(text).then(() => true);
      const copied = await writing?.catch(() => false);
      copy.textContent = copied || document.execCommand("copy") ? "Copied" : "Selected";
    });
    copy.setAttribute("aria-live", "polite");
    return [h("p.caption", purpose), h("div.command", code, copy)];
  }

  /** The menu keeps its value in the view's `key`. `options` are pairs of a value and its text. */
  function menu(key, label, options, update, initial = options[0][0]) {
    const chosen = view.get(key) || initial;
    const all = new Map(options).has(chosen) ? options : [...options, [chosen, chosen]];
    const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
    const onchange = (event) => (view.set({ [key]: event.target.value }), update());
    return field(label, h("select", { id: `menu-${key}`, onchange }, all.map(option)));
  }

  /** A column has a `label`, a `cell` for a row, and perhaps a `kind` for the style sheet. */
  function table(columns, rows, head = (column) => h("th", { class: column.kind }, column.label)) {
    const td = (row, one) => h("td", { class: one.kind, "data-label": one.label }, one.cell(row));
    const cells = (row) => columns.map((column) => td(row, column));
    const body = rows.map((row) => h("tr", cells(row)));
    return h("table", h("thead", h("tr", columns.map(head))), h("tbody", body));
  }

  function quantityColumn(label, key, unit) {
    return { label, kind: "number", cell: (row) => format.quantity(row[key], unit ?? row.unit) };
  }

  return {
    link,
    breakable,
    button,
    section,
    field,
    picture,
    badge,
    changeBadge,
    runBadge,
    valueOrStatus,
    commitLink,
    revisionLink,
    changeLink,
    changePlace,
    sizeWithInterval,
    log,
    logs,
    fileAddress,
    revision,
    seriesLink,
    sparkline,
    facts,
    tiles,
    command,
    menu,
    table,
    quantityColumn,
  };
})();
