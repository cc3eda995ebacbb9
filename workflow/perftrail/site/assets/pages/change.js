"use strict";

/** An interval on a logarithmic scale that all rows share, beside a mark for no change. */
function intervalBar({ ratio, low, high }, [least, most]) {
  if (!(ratio > 0)) return null;
  const x = (value) => 6 + (88 * (Math.log(value) - least)) / (most - least || 1);
  return h(
    "svg.spark",
    { viewBox: "0 0 100 28", "aria-hidden": "true" },
    h("line.guide", { x1: x(1), x2: x(1), y1: 0, y2: 28 }),
    low > 0 && h("line", { x1: x(low), x2: x(high), y1: 14, y2: 14 }),
    h("circle", { cx: x(ratio), cy: 14, r: 3 }),
  );
}

function evidenceOf({ evidence, culprit, before }) {
  const ratios = evidence.flatMap(({ ratio, low, high }) => [ratio, low, high]);
  const scale = extent([1, ...ratios.filter((ratio) => ratio > 0)].map(Math.log));
  const commits = (one) => [
    [commitLink(one.before_commit), " → ", commitLink(one.after_commit), " ", one.subject, " "],
    one === evidence.findLast((e) => e.after_commit === culprit) && h("span.tag", "culprit"),
    h("small", one.problem || (one === evidence[0] && "The ends of the range")),
  ];
  const change = ({ ratio, low, high }) => [
    percent(ratio, before),
    low !== null && h("small", `${percent(low, before)} to ${percent(high, before)}`),
  ];
  const rounds = ({ run, rounds }) =>
    h(run ? "a" : "span", { href: run && link("run", { id: run }) }, count(rounds, "round"));
  const columns = [
    { label: "Commits", cell: commits },
    { label: "Verdict", cell: (one) => badge(one.verdict) },
    { label: "Change", kind: "number", cell: change },
    { label: "99% interval", kind: "picture", cell: (one) => intervalBar(one, scale) },
    { label: "Measured", kind: "number", cell: rounds },
  ];
  const how = `In order, with the commits taking turns on one node. Within a bisection, "same" means
    under half of the step.`;
  return [h("p.caption", how), h("div.card", table(columns, evidence))];
}

function blame(change) {
  const { culprit, candidates, candidate_count: total, before_commit, after_commit } = change;
  const more = total - candidates.length;
  const only = culprit ?? (total === 1 && candidates[0]);
  const runs = [change.before_run, change.after_run].map((id) => link("run", { id }));
  return facts([
    [
      culprit && change.kind !== "improvement" ? "Culprit" : "Commit",
      only && [commitLink(only), " ", h("strong", change.subject)],
    ],
    ["Author", only && change.author],
    ["Merged by", change.merge && commitLink(change.merge)],
    [
      "Range",
      !only &&
        after_commit &&
        before_commit && [commitLink(before_commit), " → ", commitLink(after_commit)],
    ],
    [
      change.shape === "drift" ? "Spread over" : "Candidates",
      total > 1 && [
        candidates.map((one) => [commitLink(one), " "]),
        more && `and ${WHOLE.format(more)} more`,
      ],
    ],
    ["Why", capital(change.reason || change.state)],
    ["Note", change.note],
    [
      "Look at",
      [
        h(
          "a",
          { href: link("series", { id: change.series, run: change.after_run }) },
          "the series",
        ),
        " · ",
        h("a", { href: runs[0] }, "the run before"),
        " · ",
        h("a", { href: runs[1] }, "the run after"),
        " · ",
        h("a", { href: link("compare", change.moments) }, "all benchmarks at both"),
        change.group_size > 1 && [
          " · ",
          h(
            "a",
            { href: link("changes", { q: change.group }) },
            `the ${count(change.group_size, "change")} of this finding`,
          ),
        ],
      ],
    ],
  ]);
}

function decisions({ id, group, group_size, open }) {
  if (!open) return null;
  return section(
    "Decide",
    command(`perftrail ack ${id}`, "It is real, and accepted. Add --note to say why."),
    command(`perftrail ack ${id} --not-real`, "It is not real."),
    group_size > 1 && command(`perftrail ack ${group}`, "Accept all that is open in its finding."),
  );
}

page(async () => {
  const change = await lookUp("changes", view.get("id"), "change");
  const series = await loadSeries(change.series);
  const { before, after, unit, size, evidence, bisect } = change;
  const unproven = [
    h("p", "It has not been measured again. The history is all the evidence so far."),
    bisect && command(bisect, "This confirms it, and looks for the commit."),
  ];
  return [
    h("h1", series.name),
    h(
      "p.lead",
      changeBadge(change),
      " ",
      [whereabouts(change), `${change.better} is better`].filter(Boolean).join(" · "),
    ),
    tiles([
      ["Change", after === null ? "fails" : percent(change.ratio, before)],
      ["Before", quantity(before, unit)],
      ["After", after !== null && quantity(after, unit)],
      ["Now", change.now !== null && change.now !== after && quantity(change.now, unit)],
      [
        "Against the noise",
        size !== null && (size < 1000 ? `${WHOLE.format(size)}×` : "over 1,000×"),
      ],
    ]),
    h("div.card.padded", blame(change)),
    section("Evidence", evidence.length ? evidenceOf(change) : unproven),
    decisions(change),
    section(
      "History",
      explorer(
        [series],
        series.points.find((p) => p.path === change.after_run),
      ),
    ),
  ];
});
