// Pieces that several pages show. templates/parts.html has the same for the static pages.
"use strict";

/** site.css gives each word a colour and a sign. */
const badge = (word, text = word.replace("_", " ")) => h("span.badge", { "data-word": word }, text);

const changeBadge = ({ kind, state, notable }) =>
  badge(notable ? kind : "settled", `${state} ${kind}`);

function commitLink(hash) {
  const code = h("code", { title: hash }, short(hash));
  const href = SITE.commitUrl?.replaceAll("{commit}", hash);
  return href ? h("a", { href, rel: "noreferrer" }, code) : code;
}

function describeMoment({ commit, tags = [], subject, time }) {
  if (!commit) return minute(time);
  return [commitLink(commit), " ", tags.map((tag) => [h("span.tag", tag), " "]), subject];
}

function seriesLink(series, state = {}) {
  const place = whereabouts(series);
  const href = link("series", { id: series.id, ...state });
  return [h("a", { href }, series.name), place && h("small", place)];
}

/** From the text that site/spark.py makes. */
function sparkline(spark) {
  const x = (at) => (spark.length > 1 ? 3 + (at * 94) / (spark.length - 1) : 50).toFixed(1);
  const marks = [...spark].map((mark, at) => ({ mark, x: x(at), y: 26 - parseInt(mark, 36) }));
  const line = marks.filter(({ y }) => y).map(({ x, y }) => `${x} ${y}`);
  const failures = marks.filter(({ mark }) => mark === "!").map(({ x }) => `M${x} 22v5`);
  return h(
    "svg.spark",
    { viewBox: "0 0 100 28", "aria-hidden": "true" },
    line.length && h("path", { d: `M${line.join(" ")}` }),
    line.length && h("path.last", { d: `M${line.at(-1)}h0` }),
    failures.length && h("path.failures", { d: failures.join("") }),
  );
}

/** Pairs of a label and content. Those without content are left out. */
const facts = (pairs, spec = "dl.facts") =>
  h(
    spec,
    pairs.map(([label, content]) => content && h("div", h("dt", label), h("dd", content))),
  );

const tiles = (pairs) => facts(pairs, "dl.tiles");

const section = (title, ...content) => h("section", h("h2", title), content);

const button = (text, onclick) => h("button", { type: "button", onclick }, text);

function command(text, purpose) {
  const code = h("pre", text);
  const copy = button("Copy", async () => {
    getSelection().selectAllChildren(code);
    // Over plain http there is no clipboard object, and the selection has to do.
    const copied = await navigator.clipboard?.writeText(text).then(
      () => true,
      () => false,
    );
    copy.textContent = copied || document.execCommand("copy") ? "Copied" : "Selected";
  });
  copy.setAttribute("aria-live", "polite");
  return [purpose && h("p.caption", purpose), h("div.command", code, copy)];
}

/** A menu whose value is the view's `key`. `options` are pairs of a value and its text. */
function menu(key, label, options, onchange, initial = options[0][0]) {
  const chosen = view.get(key) || initial;
  const known = options.some(([value]) => value === chosen);
  const select = h(
    "select",
    { id: `menu-${key}`, onchange: () => (view.set({ [key]: select.value }), onchange()) },
    [...options, ...(known ? [] : [[chosen, chosen]])].map(([value, text]) =>
      h("option", { value, selected: value === chosen }, text),
    ),
  );
  return h("div.field", h("label", { for: select.id }, label), select);
}

/** A column has a `label`, a `cell` for a row, and perhaps a `kind` for the style sheet. */
function table(columns, rows, head = (column) => h("th", { class: column.kind }, column.label)) {
  const cells = (row) =>
    columns.map(({ label, kind, cell }) =>
      h("td", { class: kind, "data-label": label }, cell(row)),
    );
  const body = h(
    "tbody",
    rows.map((row) => h("tr", cells(row))),
  );
  return h("table", h("thead", h("tr", columns.map(head))), body);
}
