"use strict";

const MOST_UNSEARCHED = 25;

/** The samples in the order of measuring. */
function sampleDots(samples) {
  if (samples.length < 2) return null;
  const [low, high] = extent(samples);
  const dot = (sample, at) =>
    h("circle", {
      cx: 3 + (94 * at) / (samples.length - 1),
      cy: high > low ? 24 - (20 * (sample - low)) / (high - low) : 14,
      r: samples.length > 40 ? 0.9 : 1.8,
    });
  return h("svg.spark", { viewBox: "0 0 100 28", "aria-hidden": "true" }, samples.map(dot));
}

function samplesOf({ samples, n, unit }) {
  if (samples.length < 2) return WHOLE.format(n);
  const listed = samples.map((sample) => quantity(sample, unit)).join(", ");
  const rest = n > samples.length ? ", and more" : "";
  return h("details", h("summary", WHOLE.format(n)), h("small", listed + rest));
}

function resultsOf(run) {
  const rows = unpack(run.results).map(({ name, metric, samples = [], ...figures }) => ({
    name: [name, (metric !== "value" || !name) && metric].filter(Boolean).join(" "),
    samples,
    ...figures,
  }));
  const number = (label, key) => ({
    label,
    kind: "number",
    cell: (row) => quantity(row[key], row.unit),
  });
  const value = (row) =>
    row.status === "ok" ? h("strong", quantity(row.value, row.unit)) : badge(row.status);
  const columns = [
    { label: "Result", cell: (row) => row.name },
    { label: "Value", kind: "number", cell: value },
    ...[number("Lowest", "low"), number("Highest", "high"), number("Deviation", "stddev")],
    { label: "Samples", kind: "number", cell: samplesOf },
    { label: "In order", kind: "picture", cell: (row) => sampleDots(row.samples) },
  ];
  return rows.length > MOST_UNSEARCHED
    ? listing({ rows, columns, text: (row) => row.name, noun: ["result"], pageSize: 25 })
    : h("div.card", table(columns, rows));
}

function logsOf({ logs, files }, path) {
  const tail = ({ name, text }) => [
    h("p.caption", `The end of ${name}`),
    h("pre.log", { tabindex: 0, role: "region", "aria-label": name }, text),
  ];
  const links = files.map((file) => h("a.button", { href: storedFile(path, file) }, file));
  return section("Logs and files", logs.map(tail), h("p.buttons", links));
}

page(async () => {
  const path = view.get("id");
  const run = await loadRun(path);
  const series = link("benchmarks", { q: run.entry, machine: run.machine, metrics: "all" });
  const flags = run.flags.map((flag) => [badge("stale", `GPU ${flag}`), " "]);
  return [
    h("h1", run.title),
    h(
      "p.lead",
      badge(run.status),
      " ",
      flags,
      [whereabouts(run), `${run.purpose} run of ${minute(run.measured)}`]
        .filter(Boolean)
        .join(" · "),
      " · ",
      h("a", { href: series }, "its series"),
    ),
    h(
      "div.card.padded",
      facts([
        [
          "Commit",
          run.commit && [
            describeMoment(run.commit),
            h("small", `${run.commit.author} ${minute(run.commit.time)}`),
          ],
        ],
        ["Cause", run.reason],
        ["Notes", run.notes.join("; ")],
        ["In turns with", run.rivals.length && run.rivals.map((hash) => [commitLink(hash), " "])],
        ["Run", h("code", run.id)],
      ]),
    ),
    section("Results", resultsOf(run)),
    run.telemetry && timeline(run.telemetry),
    run.command &&
      section(
        "Command",
        command(run.again, "Measure it again, from the working folder:"),
        command(run.command, "What was run:"),
      ),
    logsOf(run, path),
    run.system.length && section("System", h("div.card.padded", facts(run.system))),
  ];
});
