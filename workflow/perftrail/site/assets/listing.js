// This script builds a long table whose search, filters, order and page are kept in the address.
"use strict";

const listing = (() => {
  const { h } = dom;
  const [MAX_OPTIONS, SHORT, MIN_HASH] = [500, 25, 4];
  const COLLATOR = new Intl.Collator("en", { numeric: true });
  const CONTEXT_FILTERS = ["machine", "variant", "branch"].map(filterBy);
  const METRIC_FILTER = {
    key: "metrics",
    label: "Metrics",
    values: (row) => [row.watched ? "watched" : "other"],
    options: Object.entries({ all: "All", watched: "Watched" }),
    usual: () => "watched",
  };
  const LIVE_FILTER = {
    key: "series",
    label: "Series",
    values: (r) => [r.live ? "live" : "ended"],
  };

  /**
   * The search looks in `words(row)`, and at the start of `hashes(row)`. A column with a `key`
   * sorts by that field, or by `sort(row)`. A filter's menu offers its `options`, or else all
   * `values(row)`. It starts at `usual()`, except during a search, which should find everything.
   * A page with several tables gives all but one a `scope` for their keys in the address.
   */
  function create({ rows, columns, words, hashes, filters = [], noun, pageSize = 100, ...more }) {
    const scoped = (key) => (more.scope ? `${more.scope}_${key}` : key);
    const [get, set] = [(k) => dom.view.get(scoped(k)), (k, v) => dom.view.set({ [scoped(k)]: v })];
    const [container, status] = [h("div"), h("p.caption", { role: "status" })];
    const menus = h("div.menus");
    const restart = () => (set("page", ""), update());
    const texts = new Map(rows.map((row) => [row, words(row).join(" ").toLowerCase()]));
    const valueOf = ({ key, usual }) => get(key) || (!get("q").trim() && usual?.()) || "all";

    function chosenRows() {
      const has = (row, term) =>
        texts.get(row).includes(term) ||
        (term.length >= MIN_HASH && hashes?.(row).some((hash) => hash?.startsWith(term)));
      const terms = get("q").toLowerCase().split(/\s+/).filter(Boolean);
      let chosen = rows.filter((row) => terms.every((term) => has(row, term)));
      for (const filter of filters.filter((one) => valueOf(one) !== "all")) {
        const { values, fits = (row, value) => values(row).includes(value) } = filter;
        const value = valueOf(filter);
        chosen = chosen.filter((row) => fits(row, value));
      }
      const column = columns.find(({ key }) => key === get("sort").replace(/^-/, ""));
      const sort = column?.sort ?? ((row) => row[column.key]);
      return column ? sortedBy(chosen, sort, get("sort").startsWith("-")) : chosen;
    }

    function heading({ key, label, kind }) {
      if (!key) return h("th", { class: kind }, label);
      const order = { [key]: "ascending", [`-${key}`]: "descending" }[get("sort")];
      const isDown = order ? order === "ascending" : kind === "number";
      const onclick = () => (set("sort", isDown ? `-${key}` : key), restart());
      const button = h("button", { id: scoped(`sort-${key}`), onclick }, label);
      return h("th", { class: kind, "aria-sort": order }, button);
    }

    function pager(at, pages) {
      const goTo = (label, page) => {
        const exists = page >= 1 && page <= pages;
        const onclick = () => exists && (set("page", page), update());
        const id = scoped(`page-${label}`);
        return h("button", { id, "aria-disabled": `${!exists}`, onclick }, label);
      };
      return h("p.pager", goTo("Previous", at - 1), `Page ${at} of ${pages}`, goTo("Next", at + 1));
    }

    function input(key, label, type) {
      const oninput = (event) => (set(key, event.target.value), restart());
      return parts.field(label, h("input", { id: scoped(key), type, value: get(key), oninput }));
    }

    const choices = filters
      .filter((filter) => !filter.isDate)
      .map((one) => ({ options: [["", "All"], ...optionsOf(rows, one.values)], ...one }))
      .filter(({ key, options, usual }) => usual || options.length > 2 || get(key));
    const menu = (one) =>
      parts.menu(scoped(one.key), one.label, one.options, restart, one.usual && valueOf(one));

    function update() {
      const [chosen, focused] = [chosenRows(), document.activeElement?.id];
      const pages = Math.ceil(chosen.length / pageSize);
      const at = Math.max(1, Math.min(pages, parseInt(get("page")) || 1));
      const shown = chosen.slice((at - 1) * pageSize, at * pageSize);
      const share = chosen.length < rows.length ? `${format.integer(chosen.length)} of ` : "";
      status.textContent = share + format.count(rows.length, ...noun);
      const table = shown.length && parts.table(columns, shown, heading);
      const card = h("div.card", table || h("p.empty", more.empty ?? "None fits."));
      dom.fill(menus, choices.map(menu));
      dom.fill(container, card, pages > 1 && pager(at, pages));
      if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
      if (focused?.startsWith(scoped("page-"))) status.scrollIntoView({ block: "nearest" });
    }

    const search = input("q", "Search", "search");
    search.classList.add("wide");
    const dates = filters
      .filter((one) => one.isDate)
      .map((one) => input(one.key, one.label, "date"));
    update();
    return [h("div.controls", search, menus, dates), status, container];
  }

  /** A few rows need no search. */
  function ifLong({ rows, columns, ...settings }) {
    if (rows.length <= SHORT) return h("div.card", parts.table(columns, rows));
    return create({ rows, columns, pageSize: SHORT, ...settings });
  }

  function filterBy(key) {
    return { key, label: format.capital(key), values: (row) => [row[key]] };
  }

  function optionsOf(rows, values) {
    const found = [...new Set(rows.flatMap(values))].filter(Boolean).slice(0, MAX_OPTIONS);
    return found.sort(COLLATOR.compare).map((value) => [value, value]);
  }

  /** Rows without a value go last in either direction. */
  function sortedBy(rows, sort, isDescending) {
    const keyed = rows.map((row) => [sort(row), row]);
    const compare = (a, b) => (typeof a === "string" ? COLLATOR.compare(a, b) : (a > b) - (a < b));
    const sign = isDescending ? -1 : 1;
    keyed.sort(([a], [b]) => (a == null) - (b == null) || (a != null && sign * compare(a, b)));
    return keyed.map(([, row]) => row);
  }

  return {
    CONTEXT_FILTERS,
    METRIC_FILTER,
    LIVE_FILTER,
    create,
    ifLong,
    filterBy,
    optionsOf,
    sortedBy,
  };
})();
