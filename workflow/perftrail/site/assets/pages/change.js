// This page shows one change: its size, its commits, the evidence, and the commands that close it.
"use strict";

(() => {
  const { h, view } = dom;
  const { commitLink, link } = parts;
  const HOW_TO_EXPLAIN = "This profiles the culprit and its parent, to find what got slower.";
  const MAX_CANDIDATES = 24;
  const commitRange = (from, to) => [commitLink(from), " → ", commitLink(to)];

  /** All rows share one logarithmic scale, so that their intervals can be compared by eye. */
  function intervalBar({ ratio, low, high }, [min, max]) {
    if (!(ratio > 0)) return null;
    const x = (value) => 6 + (88 * (Math.log(value) - min)) / (max - min || 1);
    return parts.picture(
      h("line.guide", { x1: x(1), x2: x(1), y1: 0, y2: 28 }),
      low > 0 && h("line", { x1: x(low), x2: x(high), y1: 14, y2: 14 }),
      h("circle", { cx: x(ratio), cy: 14, r: 3 }),
    );
  }

  function evidenceTable({ evidence, culprit, before, unit, better }) {
    const ratios = evidence.flatMap(({ ratio, low, high }) => [ratio, low, high]);
    const scale = format.extent([1, ...ratios.filter((ratio) => ratio > 0)].map(Math.log));
    const commits = (one) => [
      [commitRange(one.before_commit, one.after_commit), " ", one.subject, " "],
      one === evidence.findLast((e) => e.after_commit === culprit) && h("span.tag", "culprit"),
      h("small", one.problem || (one === evidence[0] && "The ends of the range")),
    ];
    const size = (one) => parts.sizeWithInterval({ ...one, before, unit, better });
    const rounds = ({ run, rounds }) => {
      const text = format.count(rounds, "round");
      return run ? link(text, "run", { id: run }) : h("span", text);
    };
    const columns = [
      { label: "Commits", cell: commits },
      { label: "Verdict", cell: (one) => parts.badge(one.verdict) },
      { label: "Change", kind: "number", cell: size },
      { label: "99% interval", kind: "picture", cell: (one) => intervalBar(one, scale) },
      { label: "Measured", kind: "number", cell: rounds },
    ];
    const how = `In order, with the commits taking turns on one node. Within a bisection, "same"
      means under half of the step.`;
    return [h("p.caption", how), h("div.card", parts.table(columns, evidence))];
  }

  function relatedLinks({ series, before_run, after_run, a, b, group, group_size }) {
    const finding = `the ${format.count(group_size, "change")} of this finding`;
    const links = [
      link("the series", "series", { id: series, run: after_run }),
      link("the run before", "run", { id: before_run }),
      link("the run after", "run", { id: after_run }),
      link("the two in Compare", "compare", { a, b }),
      group_size > 1 && link(finding, "changes", { q: group }),
    ];
    return links.filter(Boolean).map((one, at) => [at > 0 && " · ", one]);
  }

  function changeFacts(change) {
    const { culprit, commits, candidate_count: total, before_commit, after_commit } = change;
    const [candidates, more] = [commits.slice(0, MAX_CANDIDATES), total - MAX_CANDIDATES];
    const only = culprit ?? (total === 1 && candidates[0]);
    const commitLabel = culprit && change.kind !== "improvement" ? "Culprit" : "Commit";
    const listed = candidates.map((hash) => [commitLink(hash), " "]);
    if (more > 0) listed.push(`and ${format.integer(more)} more`);
    return parts.facts([
      [commitLabel, only && [commitLink(only), " ", h("strong", change.subject)]],
      ["Author", only && change.author],
      ["Date", format.day(change.time)],
      ["Merged by", change.merge && commitLink(change.merge)],
      ["Range", !only && before_commit && after_commit && commitRange(before_commit, after_commit)],
      [change.shape === "drift" ? "Spread over" : "Candidates", total > 1 && listed],
      ["Why", format.capital(change.reason || change.state)],
      ["Note", change.note],
      ["Look at", relatedLinks(change)],
    ]);
  }

  function decideSection({ id, group, group_size }) {
    const ack = (args, purpose) => parts.command(`perftrail ack ${args}`, purpose);
    return parts.section(
      "Decide",
      ack(id, "It is real, and accepted. Add --note to say why."),
      ack(`${id} --not-real`, "It is not real."),
      group_size > 1 && ack(group, "Accept all that is open in its finding."),
    );
  }

  dom.renderPage(async () => {
    const change = (await data.loadChanges()).find(({ id }) => id === view.get("id"));
    if (!change) throw new dom.NotFound(`This site has no change "${view.get("id")}".`);
    const series = await data.loadSeries(change.series);
    const explained = change.explanation_run && (await data.loadRun(change.explanation_run));
    if (explained) await data.loadScript("assets/explanation.js");
    const failed = change.kind === "failure" && (await data.loadRun(change.after_run));
    const { before, after, now, unit, size, evidence, bisect } = change;
    const about = format.list(
      format.context(change),
      `${change.better} is better`,
      !change.live && "the series has ended",
    );
    const noEvidence = [
      h("p", "It has not been measured again. The history is all the evidence so far."),
      bisect && parts.command(bisect, "This confirms it, and looks for the commit."),
    ];
    const firstAfter = series.points.find((point) => point.path === change.after_run);
    const multiple = size !== null && (size < 1000 ? `${format.integer(size)}×` : "over 1,000×");
    return [
      h("h1", parts.breakable(series.name)),
      h("p.lead", parts.changeBadge(change), " ", about),
      parts.tiles([
        ["Change", format.size(change)],
        ["Before", format.quantity(before, unit)],
        ["After", after !== null && format.quantity(after, unit)],
        ["Now", now !== null && now !== after && format.quantity(now, unit)],
        ["Against the noise", multiple],
      ]),
      h("div.card.padded", changeFacts(change)),
      failed && parts.section("Log", parts.logs(failed)),
      explained && explanation.create(explained.explanation),
      !explained && change.explain && parts.command(change.explain, HOW_TO_EXPLAIN),
      parts.section("Evidence", evidence.length ? evidenceTable(change) : noEvidence),
      change.open && decideSection(change),
      parts.section("History", explorer.create([series], firstAfter)),
    ];
  });
})();
