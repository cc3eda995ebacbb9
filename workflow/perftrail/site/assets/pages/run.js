// This page shows one run: its results, telemetry, command, logs and system.
"use strict";

(() => {
  const { h, view } = dom;
  const PAGE_SIZE = 25;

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

  function sampleList({ samples, n, unit }) {
    if (samples.length < 2) return format.integer(n);
    const listed = samples.map((sample) => format.quantity(sample, unit)).join(", ");
    const rest = n > samples.length ? ", and more" : "";
    return h("details", h("summary", format.integer(n)), h("small", listed + rest));
  }

  function resultsTable(run) {
    const rows = data.unpack(run.results).map(({ name, metric, samples = [], ...rest }) => ({
      name: [name, (metric !== "value" || !name) && metric].filter(Boolean).join(" "),
      samples,
      ...rest,
    }));
    const value = ({ status, value, unit }) =>
      status === "ok" ? h("strong", format.quantity(value, unit)) : parts.badge(status);
    const columns = [
      { label: "Result", cell: (row) => row.name },
      { label: "Value", kind: "number", cell: value },
      parts.quantityColumn("Lowest", "low"),
      parts.quantityColumn("Highest", "high"),
      parts.quantityColumn("Deviation", "stddev"),
      { label: "Samples", kind: "number", cell: sampleList },
      { label: "In order", kind: "picture", cell: samplePicture },
    ];
    if (rows.length <= PAGE_SIZE) return h("div.card", parts.table(columns, rows));
    const words = (row) => [row.name];
    return listing.create({ rows, columns, words, noun: ["result"], pageSize: PAGE_SIZE });
  }

  function logsSection({ logs, files }, path) {
    const tail = ({ name, text }) => [
      h("p.caption", `The end of ${name}`),
      h("pre.log", { tabindex: 0, role: "region", "aria-label": name }, text),
    ];
    const links = files.map((file) => h("a.button", { href: parts.fileAddress(path, file) }, file));
    return parts.section("Logs and files", logs.map(tail), h("p.buttons", links));
  }

  function runFacts({ id, commit, reason, notes, compared }) {
    const author = commit && h("small", `${commit.author} ${format.minute(commit.time)}`);
    return parts.facts([
      ["Commit", commit && [parts.revision(commit), author]],
      ["Cause", reason],
      ["Notes", notes.join("; ")],
      ["In turns with", compared.length && compared.map((hash) => [parts.commitLink(hash), " "])],
      ["Run", h("code", id)],
    ]);
  }

  dom.renderPage(async () => {
    const path = view.get("id");
    const run = await data.loadRun(path);
    const search = { q: run.entry, machine: run.machine, metrics: "all" };
    const link = parts.link("its series", "benchmarks", search);
    const flags = run.flags.map((flag) => [parts.badge("stale", `GPU ${flag}`), " "]);
    const when = `${run.purpose} run of ${format.minute(run.measured)}`;
    const about = format.list(format.context(run), when);
    const commands = run.command && [
      parts.command(run.again, "Measure it again, from the working folder:"),
      parts.command(run.command, "What was run:"),
    ];
    return [
      h("h1", run.title),
      h("p.lead", parts.badge(run.status), " ", flags, about, " · ", link),
      h("div.card.padded", runFacts(run)),
      run.explanation && explanation.create(run.explanation),
      parts.section("Results", resultsTable(run)),
      run.telemetry && timeline.create(run.telemetry),
      commands && parts.section("Command", commands),
      logsSection(run, path),
      run.system.length && parts.section("System", h("div.card.padded", parts.facts(run.system))),
    ];
  });
})();
