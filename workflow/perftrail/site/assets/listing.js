// A long table with search, filters, sorting and pages, all of which are kept in the address.
"use strict";

const MOST_OPTIONS = 500;
const COLLATOR = new Intl.Collator("en", { numeric: true });

/**
 * `text(row)` is what the search looks in. A column with `key` and `sort(row)` can be sorted by.
 * A filter has `key`, `label` and `values(row)`; its menu offers `options`, or else all values.
 */
function listing({
  rows,
  columns,
  text,
  filters = [],
  noun,
  pageSize = 100,
  empty = "None fits.",
}) {
  const [place, status] = [h("div"), h("p.caption", { role: "status" })];
  const restart = () => (view.set({ page: "" }), update());
  const texts = new Map();
  const textOf = (row) => texts.get(row) ?? texts.set(row, text(row).toLowerCase()).get(row);

  function chosenRows() {
    const words = view.get("q").toLowerCase().split(/\s+/).filter(Boolean);
    let chosen = rows.filter((row) => words.every((word) => textOf(row).includes(word)));
    for (const { key, values, options } of filters) {
      const wanted = view.get(key) || options?.[0][0];
      if (wanted && wanted !== "all") chosen = chosen.filter((row) => values(row).includes(wanted));
    }
    const column = columns.find(({ key }) => key === view.get("sort").replace(/^-/, ""));
    return column ? sortedBy(chosen, column.sort, view.get("sort").startsWith("-")) : chosen;
  }

  function heading({ key, label, kind }) {
    if (!key) return h("th", { class: kind }, label);
    const now = { [key]: "ascending", [`-${key}`]: "descending" }[view.get("sort")];
    const isDown = now ? now === "ascending" : kind === "number";
    const onclick = () => (view.set({ sort: isDown ? `-${key}` : key }), restart());
    return h(
      "th",
      { class: kind, "aria-sort": now },
      h("button", { id: `sort-${key}`, onclick }, label),
    );
  }

  function pager(at, pages) {
    const turn = (label, to) =>
      h(
        "button",
        {
          id: `page-${label}`,
          "aria-disabled": String(to < 1 || to > pages),
          onclick: () => to >= 1 && to <= pages && (view.set({ page: to }), update()),
        },
        label,
      );
    return h("p.pager", turn("Previous", at - 1), `Page ${at} of ${pages}`, turn("Next", at + 1));
  }

  function update() {
    const [chosen, focused] = [chosenRows(), document.activeElement?.id];
    const pages = Math.ceil(chosen.length / pageSize);
    const at = Math.max(1, Math.min(pages, parseInt(view.get("page")) || 1));
    const shown = chosen.slice((at - 1) * pageSize, at * pageSize);
    const part = chosen.length < rows.length ? `${WHOLE.format(chosen.length)} of ` : "";
    status.textContent = part + count(rows.length, ...noun);
    const content = shown.length ? table(columns, shown, heading) : h("p.empty", empty);
    fill(place, h("div.card", content), pages > 1 && pager(at, pages));
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
    if (focused?.startsWith("page-")) status.scrollIntoView({ block: "nearest" });
  }

  const oninput = (event) => (view.set({ q: event.target.value }), restart());
  const search = h("input", { id: "search", type: "search", value: view.get("q"), oninput });
  const menus = filters.map((filter) => {
    const options = filter.options ?? optionsOf(rows, filter);
    const hasChoice = filter.options || options.length > 2 || view.get(filter.key);
    return hasChoice && menu(filter.key, filter.label, options, restart);
  });
  update();
  const field = h("div.field.wide", h("label", { for: "search" }, "Search"), search);
  return [h("div.controls", field, menus), status, place];
}

function optionsOf(rows, { values }) {
  const found = [...new Set(rows.flatMap(values))].filter(Boolean).slice(0, MOST_OPTIONS);
  return [["", "All"], ...found.sort(COLLATOR.compare).map((value) => [value, value])];
}

/** Rows without a value go last either way. */
function sortedBy(rows, sort, isDescending) {
  const keyed = rows.map((row) => [sort(row), row]);
  const compare = (a, b) => (typeof a === "string" ? COLLATOR.compare(a, b) : (a > b) - (a < b));
  keyed.sort(
    ([a], [b]) =>
      (a == null) - (b == null) || (a != null && compare(a, b) * (isDescending ? -1 : 1)),
  );
  return keyed.map(([, row]) => row);
}

const PLACE_FILTERS = ["machine", "variant", "branch"].map((key) => ({
  key,
  label: capital(key),
  values: (row) => [row[key]],
}));

const METRIC_FILTER = {
  key: "metrics",
  label: "Metrics",
  values: (row) => [row.watched ? "watched" : "other"],
  options: [
    ["watched", "Watched"],
    ["all", "All"],
  ],
};
