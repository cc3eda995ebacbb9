// This page compares all series between two sides, A and B: two commits, machines or variants.
"use strict";

(() => {
  const { h, view } = dom;
  const SIDES = ["a", "b"];
  const PLACE_KEYS = ["machine", "variant"];

  /** A side that names no machine or variant takes the one that the other side names. */
  const chosen = (side, key) =>
    view.get(`${side}_${key}`) || view.get(`a_${key}`) || view.get(`b_${key}`);
  const isOn = (side, one) => PLACE_KEYS.every((key) => ["", one[key]].includes(chosen(side, key)));
  const placesDiffer = () => PLACE_KEYS.some((key) => chosen("a", key) !== chosen("b", key));

  /** Both sides have the same name for the places that are compared with each other. */
  const placeName = (one) => PLACE_KEYS.map((key) => (chosen("a", key) ? "" : one[key])).join("\n");
  const placesOn = (side, revision) => revision.places.filter((place) => isOn(side, place));
  const hasMatch = (side, revision, place) =>
    placesOn(side, revision).some((own) => placeName(own) === placeName(place));
  const isCommon = (revision) =>
    placesOn("a", revision).some((one) => hasMatch("b", revision, one));

  /** The newest that fits, on the configured branch if possible. */
  function newest({ revisions }, fits) {
    return revisions.findLast((one) => one.on_main_branch && fits(one)) ?? revisions.findLast(fits);
  }

  function named(side) {
    const name = view.get(side);
    const found = name && data.findRevision(name);
    if (name && !found) throw new dom.NotFound(`"${name}" does not name one measured commit.`);
    return found;
  }

  /** Without B it is the newest. Without A it is what B took turns with, or what came before. */
  async function chooseRevisions(catalog) {
    const b = named("b") || newest(catalog, isCommon) || catalog.revisions.at(-1);
    if (named("a") || placesDiffer()) return [named("a") || b, b];
    const { comparisons } = await data.loadRevision(b);
    const inTurns = !b.places.length && (comparisons.find((c) => c.is_parent) ?? comparisons[0]);
    const isBefore = (one) => one.at < b.at && b.places.some((place) => hasMatch("a", one, place));
    return [catalog.byKey.get(inTurns?.against) ?? newest(catalog, isBefore) ?? b, b];
  }

  const linkTo = (text, state) => parts.link(text, "compare", { ...view.all(), ...state });
  const describe = (one) => format.list(format.revisionName(one), format.day(one.time));

  /** Says where a side has no runs although the other has, and offers a commit that has them. */
  function gapNote(side, revisions, catalog) {
    const other = SIDES.find((one) => one !== side);
    const wanted = placesOn(other, revisions[other]);
    const lacking = wanted.filter((place) => !hasMatch(side, revisions[side], place));
    if (!lacking.length) return null;
    const own = (place) => PLACE_KEYS.map((key) => chosen(side, key) || place[key]);
    const names = [...new Set(lacking.map((place) => own(place).join(" · ")))];
    const machines = new Set([...wanted, ...revisions[side].places].map((one) => one.machine));
    const noun = machines.size > 1 ? ["machine or variant", "machines or variants"] : ["variant"];
    const hasAll = (one) => one !== revisions[other] && wanted.every((p) => hasMatch(side, one, p));
    const offer = newest(catalog, placesDiffer() ? isCommon : hasAll);
    const state = offer && { [side]: offer.key, ...(placesDiffer() && { [other]: offer.key }) };
    return h(
      "p.note",
      `${side.toUpperCase()} has no runs on ${format.count(names.length, ...noun)}`,
      ` (${names.join(", ")}), so those series are not measured there. `,
      offer
        ? ["The newest commit that both sides have is ", linkTo(describe(offer), state), "."]
        : `The two sides have no ${placesDiffer() ? "" : "other "}commit in common.`,
    );
  }

  /** A commit that a bisection tried has no other runs, so offer what it was compared with. */
  function turnsNote(revision, { comparisons }) {
    const last = comparisons.findLast((one) => one.is_parent) ?? comparisons.at(-1);
    if (revision.places.length) return null;
    const text = `${format.revisionName(revision)} was measured only in turns with other commits. `;
    return h(
      "p.note",
      text,
      last && linkTo("Its comparison", { a: last.against, b: revision.key }),
    );
  }

  function compareCommand(a, b) {
    if (!a.can_be_measured || !b.can_be_measured || a === b) return null;
    return parts.command(
      `perftrail compare ${a.commit.slice(0, 12)} ${b.commit.slice(0, 12)}`,
      "These runs were made at different times. To be sure, measure the two in turns:",
    );
  }

  async function outcome(a, b, catalog) {
    const [before, after] = await Promise.all([a, b].map(data.loadRevision));
    const isOfPair = (one) => one.against === a.key && SIDES.every((side) => isOn(side, one));
    const inTurns = verdicts.comparisonsSection(after.comparisons.filter(isOfPair));
    if (!a.places.length || !b.places.length) {
      return inTurns ?? [turnsNote(a, before), a !== b && turnsNote(b, after)];
    }
    const casesOn = (side, { cases }) => cases.filter((one) => isOn(side, one));
    const keyOf = (one) => `${placeName(one)}\n${one.name}`;
    const rows = verdicts.rowsOf(
      casesOn("a", before),
      casesOn("b", after),
      keyOf,
      catalog.tolerance,
    );
    if (!rows.length) {
      const offer = newest(catalog, isCommon);
      const link = offer && linkTo(describe(offer), { a: offer.key, b: offer.key });
      const rest = link
        ? ["The newest that both have is ", link, "."]
        : "They have none in common.";
      return h("p.note", "These commits were not measured on the chosen sides. ", rest);
    }
    return [
      SIDES.map((side) => gapNote(side, { a, b }, catalog)),
      verdicts.create(rows, ["A", "B"], catalog.tolerance),
      inTurns ?? compareCommand(a, b),
    ];
  }

  function revisionOption({ key, commit, tags, time, subject }) {
    const date = commit ? format.day(time) : format.minute(time);
    const hash = commit && format.shortHash(commit);
    return [key, format.list(hash, tags.join(" "), date, subject.slice(0, 60))];
  }

  function sideControls(side, revision, catalog) {
    function onPlace() {
      const common =
        placesDiffer() && (isCommon(named("b")) ? named("b") : newest(catalog, isCommon));
      if (common) view.set({ a: common.key, b: common.key });
      dom.renderAgain();
    }
    function onRevision() {
      if (side === "b" && !named("b").places.length) view.set({ a: "" });
      dom.renderAgain();
    }
    const menus = PLACE_KEYS.map((key) => {
      const names = listing.optionsOf(catalog.series, (series) => [series[key]]);
      const options = [["", "Like with like"], ...names];
      return (
        names.length > 1 && parts.menu(`${side}_${key}`, format.capital(key), options, onPlace)
      );
    });
    const revisions = catalog.revisions.toReversed().map(revisionOption);
    const label = revision.commit ? "Commit" : "Time";
    const revisionMenu = parts.menu(side, label, revisions, onRevision);
    revisionMenu.classList.add("wide");
    const link = revision.commit && [" ", parts.commitLink(revision.commit)];
    const legend = h("legend", side === "a" ? "A, from" : "B, to", link);
    return h("fieldset.card.padded", legend, h("div.controls", revisionMenu, menus));
  }

  function swap() {
    for (const key of ["", "_machine", "_variant"]) {
      view.set({ [`a${key}`]: view.get(`b${key}`), [`b${key}`]: view.get(`a${key}`) });
    }
    dom.renderAgain();
  }

  dom.renderPage(async () => {
    const [catalog] = await Promise.all([
      data.loadCatalog(),
      data.loadScript("assets/verdicts.js"),
    ]);
    if (!catalog.revisions.length) throw new dom.NotFound("Nothing has been measured yet.");
    const [a, b] = await chooseRevisions(catalog);
    view.set({ a: a.key, b: b.key });
    return [
      h("div.title", h("h1", "Compare"), parts.button("Swap A and B", swap, "swap")),
      h("div.halves", sideControls("a", a, catalog), sideControls("b", b, catalog)),
      await outcome(a, b, catalog).catch(dom.alertOf),
    ];
  });
})();
