// This script writes values and names as text, and has the arithmetic that several pages share.
"use strict";

const format = (() => {
  const SMALL = Object.entries({ n: 1e-9, µ: 1e-6, m: 1e-3, "": 1 });
  const LARGE = Object.entries({ "": 1, k: 1e3, M: 1e6, G: 1e9, T: 1e12 });
  const PREFIXES = new Map([
    ["s", SMALL],
    ...["B", "B/s", "1/s", "Hz"].map((unit) => [unit, LARGE]),
    ...["J", "W"].map((unit) => [unit, [...SMALL, ...LARGE]]),
  ]);
  const integer = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;

  /** Gives the multiple of a base unit in which `magnitude` reads best, and its size. */
  function displayUnit(magnitude, unit) {
    const prefixes = (magnitude && PREFIXES.get(unit)) || [["", 1]];
    const [prefix, size] = prefixes.findLast(([, s]) => Math.abs(magnitude) >= s) ?? prefixes[0];
    return [prefix + (unit === "1/s" ? "/s" : unit), size];
  }

  /** This must agree with model/units.py, so that the terminal and the site show the same. */
  function quantity(value, unit) {
    if (value == null) return "–";
    const [shown, size] = displayUnit(Number(value.toPrecision(3)), unit);
    const number = value / size;
    const text = Math.abs(number) >= 99.95 || !number ? integer(number) : number.toPrecision(3);
    return `${text} ${shown}`.trim();
  }

  /** A plus sign means that the value rose, even if `before` was below zero. */
  function percent(ratio, before = 1) {
    if (!Number.isFinite(ratio)) return "–";
    const signed = 100 * (before < 0 ? 1 - ratio : ratio - 1);
    const size = Math.abs(signed);
    const digits = size >= 0.005 && size < 0.095 ? 2 : 1;
    return `${signed < 0 ? "-" : "+"}${size >= 9.95 ? integer(size) : size.toFixed(digits)}%`;
  }

  /** This must agree with `format_size` in model/units.py. */
  function size({ ratio, before, after, unit, better }) {
    if (after === null) return "fails";
    if (!Number.isFinite(ratio)) return before === 0 && (after || ratio) ? "from zero" : "–";
    const factor = ratio > 0 && before > 0 ? Number(Math.max(ratio, 1 / ratio).toPrecision(3)) : 0;
    if (factor < 2) return percent(ratio, before);
    const isSpeed = better === "lower" ? unit === "s" : unit.endsWith("/s");
    const speed = worsening(1, ratio, better) > 0 ? "slower" : "faster";
    return `${factor.toLocaleString("en")} times ${isSpeed ? speed : ratio > 1 ? "higher" : "lower"}`;
  }

  const count = (n, noun, plural = `${noun}s`) => `${integer(n)} ${n === 1 ? noun : plural}`;
  const day = (time) => time.slice(0, 10);
  const minute = (time) => `${day(time)} ${time.slice(11, 16)} UTC`;
  const shortHash = (hash) => hash.slice(0, 8);
  const revisionName = ({ commit, tags, time }) =>
    commit ? (tags[0] ?? shortHash(commit)) : minute(time);
  const capital = (text) => text[0].toUpperCase() + text.slice(1);
  const list = (...texts) => texts.flat().filter(Boolean).join(" · ");

  function paramPairs(params) {
    const keys = Object.keys(params).sort();
    return keys.map((key) => `${key}=${[params[key]].flat().join(" ")}`);
  }

  function seriesName({ benchmark, params, metric }) {
    const pairs = paramPairs(params).join(", ");
    const words = [benchmark, pairs && `[${pairs}]`, metric !== "value" && metric];
    return words.filter(Boolean).join(" ");
  }

  /** Names the machine, variant and branch. The defaults are left out, as they tell nothing. */
  function context({ machine, variant, branch }) {
    const names = [machine, variant].filter((name) => name !== "default");
    return list(names, branch !== dom.site.branch && branch);
  }

  const extent = (values) =>
    values.reduce(([low, high], v) => [Math.min(low, v), Math.max(high, v)], [Infinity, -Infinity]);

  /** The result is above zero if `after` is worse than `before`. */
  const worsening = (before, after, better) =>
    before === after ? 0 : ((better === "lower" ? 1 : -1) * (after - before)) / Math.abs(before);

  return {
    integer,
    displayUnit,
    quantity,
    percent,
    size,
    count,
    day,
    minute,
    shortHash,
    revisionName,
    capital,
    list,
    paramPairs,
    seriesName,
    context,
    extent,
    worsening,
  };
})();
