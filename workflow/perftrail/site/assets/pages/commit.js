// This page shows one commit: its failures, what moved there, and its runs with telemetry and logs.
"use strict";

(() => {
  const { h, view } = dom;
  const MAX_LOGS = 3;
  const runName = (run) =>
    format.list(run.name, format.context({ ...run, branch: dom.site.branch }));

  function commitFacts(commit, revision, { revisions }) {
    const web = commit && dom.site.commitUrl?.replaceAll("{commit}", commit);
    const onBranch = revision ? revisions.filter((one) => one.on_main_branch) : [];
    const before = onBranch.findLast((one) => one.at < revision.at);
    const after = onBranch.find((one) => one.at > revision.at);
    const isElsewhere = revision?.places.length && !revision.on_main_branch && dom.site.branch;
    const compare = before && parts.link("compare", "compare", { a: before.key, b: revision.key });
    const facts = parts.facts([
      [
        "Commit",
        commit && [h("code", commit), " ", revision?.tags.map((tag) => h("span.tag", tag))],
      ],
      ["Author", revision?.author],
      ["Date", revision && format.minute(revision.time)],
      ["Branch", isElsewhere && `It is not on ${dom.site.branch}.`],
      ["Code", web && h("a", { href: web, rel: "noreferrer" }, "Open it on the code host")],
      ["Measured before", before && [parts.revision(before), " · ", compare]],
      ["Measured after", after && parts.revision(after)],
    ]);
    return h("div.card.padded", facts);
  }

  /** A broken build is one failure, however many runs it has stopped. */
  async function failuresSection(runs) {
    const causeOf = (run) => (run.status === "build_failed" ? run.variant : run.path);
    const failed = runs.filter((run) => run.has_failed);
    const groups = [...Map.groupBy(failed, causeOf).values()];
    const card = async ([run, ...rest]) => {
      const isBuild = run.status === "build_failed";
      const variant = run.variant === "default" ? "" : ` of ${run.variant}`;
      const stopped = `The build${variant}, which stops ${format.count(1 + rest.length, "run")}`;
      const link = parts.link(isBuild ? stopped : runName(run), "run", { id: run.path });
      const logs = parts.logs(await data.loadRun(run.path));
      return h(
        "div.card.padded",
        h("h3", link),
        h("p", parts.runBadge(run), " ", run.reason),
        logs,
      );
    };
    const cards = await Promise.all(groups.slice(0, MAX_LOGS).map(card));
    const more = groups.length > MAX_LOGS && h("p", `Runs lists all ${groups.length} failures.`);
    return cards.length && parts.section("Failures", cards, more);
  }

  function changesSection(changes) {
    const columns = [
      { label: "Benchmark", cell: parts.changeLink },
      { label: "State", cell: parts.changeBadge },
      { label: "Change", kind: "number", cell: format.size },
      { label: "Where", kind: "prose", cell: parts.changePlace },
    ];
    const words = (one) => [one.name, one.machine, one.variant];
    const table = listing.ifLong({
      rows: changes,
      columns,
      words,
      noun: ["change"],
      scope: "changes",
    });
    return changes.length && parts.section("Changes", table);
  }

  /** Each case is set against the commit at which it was measured before. */
  async function resultsSection(cases, catalog) {
    const keys = [...new Set(cases.map((one) => one.previous))].filter(Boolean);
    const loadEarlier = async (key) => {
      const anchors = new Set(cases.filter((one) => one.previous === key).map((one) => one.anchor));
      const earlier = await data.loadRevision(catalog.byKey.get(key));
      return earlier.cases.filter((one) => anchors.has(one.anchor));
    };
    const before = (await Promise.all(keys.map(loadEarlier))).flat();
    const keyOf = (one) => JSON.stringify([one.machine, one.variant, one.name]);
    const rows = verdicts.rowsOf(before, cases, keyOf, catalog.tolerance);
    const links = keys.map((key) => [" ", parts.revisionLink(catalog.byKey.get(key))]);
    const against = keys.length ? ["Against what each case measured before, at", links] : "";
    return parts.section(
      "Results",
      h("p.lead", against || "Nothing was measured before it."),
      verdicts.create(rows, ["Before", "Here"], catalog.tolerance, { showsAll: true }),
    );
  }

  async function telemetrySection(runs) {
    const sampled = runs.filter((run) => run.has_telemetry);
    if (!sampled.length) return null;
    const { path } = sampled.find((run) => run.path === view.get("run")) ?? sampled[0];
    const run = await data.loadRun(path);
    const isOfGpus = ({ name, metric }) => !name && metric.startsWith("gpu_");
    const tile = ({ metric, value, unit }) => [
      metric,
      value !== null && format.quantity(value, unit),
    ];
    const options = sampled.map((one) => [one.path, runName(one)]);
    return parts.section(
      "GPU telemetry",
      h("div.controls", parts.menu("run", "Run", options, dom.renderAgain)),
      parts.tiles((await data.loadResults(run)).filter(isOfGpus).map(tile)),
      run.telemetry && timeline.create(run.telemetry),
    );
  }

  function runsSection(runs) {
    const name = (run) => [
      parts.link(runName(run), "run", { id: run.path }),
      h("small", run.reason),
    ];
    const file = (run) => (name) => [
      h("a", { href: parts.fileAddress(run.path, name) }, name),
      " ",
    ];
    const columns = [
      { label: "Run", cell: name },
      { label: "Status", cell: parts.runBadge },
      { label: "Purpose", cell: (run) => run.purpose },
      { label: "Measured", kind: "number", cell: (run) => format.minute(run.measured) },
      { label: "Files", kind: "prose", cell: (run) => run.files.map(file(run)) },
    ];
    const rows = listing.sortedBy(runs, (run) => !run.has_failed);
    const words = (run) => [runName(run), run.status, run.purpose];
    return parts.section(
      "Runs",
      listing.ifLong({ rows, columns, words, noun: ["run"], scope: "runs" }),
    );
  }

  dom.renderPage(async () => {
    const [catalog, all] = await Promise.all([data.loadCatalog(), data.loadChanges()]);
    const [name, revision] = [view.get("id"), data.findRevision(view.get("id"))];
    const commit = revision ? revision.commit : /^[0-9a-f]{7,64}$/.test(name) && name;
    if (!revision && !commit) throw new dom.NotFound(`This site has no commit "${name}".`);
    const isHere = (one) => commit && one.commits.some((hash) => hash.startsWith(commit));
    const title = commit ? `Commit ${format.shortHash(commit)}` : format.minute(revision.time);
    const top = [
      h("h1", title),
      h("p.lead", revision ? revision.subject : "It has not been measured."),
    ];
    const [facts, changes] = [
      commitFacts(commit, revision, catalog),
      changesSection(all.filter(isHere)),
    ];
    if (!revision) return [top, facts, changes];
    const { runs, cases, comparisons } = await data.loadRevision(revision);
    return [
      top,
      facts,
      await failuresSection(runs),
      changes,
      verdicts.comparisonsSection(comparisons),
      cases.length && (await resultsSection(cases, catalog)),
      await telemetrySection(runs),
      runsSection(runs),
    ];
  });
})();
