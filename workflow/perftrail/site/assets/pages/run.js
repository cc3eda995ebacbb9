// This page shows one run: its results, telemetry, command, logs and system.
"use strict";

(() => {
  const { h, view } = dom;
  const hasFailed = ({ status }) => !["ok", "skipped"].includes(status);

  /** The samples are drawn in the order of measuring, so that a warm-up or a trend shows. */
  function samplePicture({ samples }) {
    if (samples.length < 2) return null;
    const [low, high] = format.extent(samples);
    const dot = (sample, at) =>
      h("circle", {
        cx: 3 + (94 * at) / (samples.length - 1),
        cy: high > low ? 24 - (20 * (sample - low)) / (high - low) : 14,
        r: samples.length > 40 ? 0.9 : 1.8,
      });
    return parts.picture(samples.map(dot));
  }

  function sampleList({ samples, n, value, unit }) {
    if (samples.length < 2) return format.integer(n ?? (value === null ? 0 : 1));
    const listed = samples.map((sample) => format.quantity(sample, unit)).join(", ");
    const rest = n > samples.length ? ", and more" : "";
    return h("details", h("summary", format.integer(n)), h("small", listed + rest));
  }

  function resultsTable(results) {
    const named = results.map(({ name, metric, ...rest }) => ({
      name: [name, (metric !== "value" || !name) && metric].filter(Boolean).join(" "),
      ...rest,
    }));
    const rows = listing.sortedBy(named, (row) => 2 * !hasFailed(row) + !row.watched);
    const value = ({ status, value, unit }) =>
      status === "ok" ? h("strong", format.quantity(value, unit)) : parts.badge(status);
    const columns = [
      { label: "Result", cell: (row) => parts.breakable(row.name) },
      { label: "Value", kind: "number", cell: value },
      parts.quantityColumn("Lowest", "min"),
      parts.quantityColumn("Highest", "max"),
      parts.quantityColumn("Deviation", "stddev"),
      { label: "Samples", kind: "number", cell: sampleList },
      { label: "In order", kind: "picture", cell: samplePicture },
    ];
    return listing.ifLong({ rows, columns, words: (row) => [row.name], noun: ["result"] });
  }

  function logsSection(run) {
    const link = (file) => h("a.button", { href: parts.fileAddress(run.path, file) }, file);
    return parts.section("Logs and files", parts.logs(run), h("p.buttons", run.files.map(link)));
  }

  /** What was run has no button to copy it, since its folders existed only during the run. */
  function commandSection({ again, command, status }) {
    const what = status === "build_failed" ? "The build that failed" : "What was run";
    const shown = [
      again && parts.command(again, "Measure it again, from the working folder:"),
      command && [
        h("p.caption", `${what}, in folders that were temporary:`),
        parts.log(what, command),
      ],
    ];
    return (again || command) && parts.section("Command", shown);
  }

  function statusBadge(run, results) {
    const failed = results.filter(hasFailed).length;
    if (run.status !== "ok" || !failed) return parts.badge(run.status);
    return parts.badge("failed", `${failed} of ${format.count(results.length, "result")} failed`);
  }

  function runFacts({ id, commit, reason, notes, compared }) {
    const author = commit && h("small", `${commit.author} ${format.minute(commit.time)}`);
    return parts.facts([
      ["Commit", commit && [parts.revision(commit), author]],
      ["Cause", reason && parts.breakable(reason)],
      ["Notes", notes.join("; ")],
      ["In turns with", compared.length && compared.map((hash) => [parts.commitLink(hash), " "])],
      ["Run", h("code", id)],
    ]);
  }

  dom.renderPage(async () => {
    const run = await data.loadRun(view.get("id"));
    const results = await data.loadResults(run);
    if (run.explanation) await data.loadScript("assets/explanation.js");
    const search = { q: run.entry, machine: run.machine, metrics: "all" };
    const link = parts.link("its series", "benchmarks", search);
    const flags = run.flags.map((flag) => [parts.badge("stale", `GPU ${flag}`), " "]);
    const when = `${run.purpose} run of ${format.minute(run.measured)}`;
    const about = format.list(format.context(run), when);
    return [
      h("h1", run.title),
      h("p.lead", statusBadge(run, results), " ", flags, about, " · ", link),
      h("div.card.padded", runFacts(run)),
      run.explanation && explanation.create(run.explanation),
      run.has_failed && logsSection(run),
      parts.section("Results", resultsTable(results)),
      run.telemetry && parts.section("GPU telemetry", timeline.create(run.telemetry)),
      commandSection(run),
      !run.has_failed && logsSection(run),
      run.system.length && parts.section("System", h("div.card.padded", parts.facts(run.system))),
    ];
  });
})();
