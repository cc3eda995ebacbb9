// This page lists the changes. It opens on those that are open.
"use strict";

(() => {
  const { h, view } = dom;
  const STATES = `all open settled suspected detected confirmed dismissed environment recovered
    acknowledged`.split(/\s+/);

  function changesTable(changes) {
    const size = ({ ratio, before, after, better }) =>
      ratio === null && before !== 0 ? null : format.worsening(before, after, better);
    const day = ({ time }) => format.day(time);
    const log = (one) =>
      one.kind === "failure" && h("small", parts.link("The log", "run", { id: one.after_run }));
    const columns = [
      { key: "name", label: "Benchmark", cell: parts.changeLink },
      { key: "state", label: "State", cell: (one) => [parts.changeBadge(one), log(one)] },
      { key: "size", label: "Change", kind: "number", cell: format.size, sort: size },
      { label: "Where", kind: "prose", cell: parts.changePlace },
      { key: "date", label: "Date", kind: "number", cell: day, sort: (one) => one.time },
    ];
    const stateFilter = {
      key: "state",
      label: "State",
      values: ({ state, open, is_notable }) => [state, open ? "open" : !is_notable && "settled"],
      options: STATES.map((state) => [state, format.capital(state)]),
      usual: () => !view.get("kind") && "open",
    };
    const filters = [
      stateFilter,
      listing.filterBy("kind"),
      listing.LIVE_FILTER,
      ...listing.CONTEXT_FILTERS,
      { key: "since", label: "From", isDate: true, fits: (one, first) => day(one) >= first },
      { key: "until", label: "To", isDate: true, fits: (one, last) => day(one) <= last },
    ];
    const words = (one) => [
      one.name,
      one.machine,
      one.variant,
      one.place,
      one.id,
      one.group,
      one.note,
    ];
    const hashes = (one) => [one.before_commit, one.after_commit, one.merge, ...one.commits];
    const rows = listing.sortedBy(changes, ({ open, is_notable }) =>
      open ? 0 : is_notable ? 1 : 2,
    );
    const empty = "No such change. Choose All under State to see those that are not open.";
    return listing.create({ rows, columns, filters, words, hashes, empty, noun: ["change"] });
  }

  /** A build that failed at one commit only is no change, but its log may still be wanted. */
  function brokenBuilds({ revisions }) {
    const rows = revisions.filter((one) => one.broken_builds.length).reverse();
    const columns = [
      { label: "Commit", cell: parts.revision },
      { label: "Variants", kind: "prose", cell: (one) => one.broken_builds.join(", ") },
      { label: "Date", kind: "number", cell: (one) => format.day(one.time) },
      { label: "Log", cell: (one) => parts.link("The build's log", "commit", { id: one.key }) },
    ];
    const [words, hashes] = [(one) => [one.subject], (one) => [one.commit]];
    const table = listing.ifLong({
      rows,
      columns,
      words,
      hashes,
      noun: ["commit"],
      scope: "builds",
    });
    return rows.length && parts.section("Builds that failed", table);
  }

  dom.renderPage(async () => {
    const [changes, catalog] = await Promise.all([data.loadChanges(), data.loadCatalog()]);
    return [h("h1", "Changes"), changesTable(changes), brokenBuilds(catalog)];
  });
})();
