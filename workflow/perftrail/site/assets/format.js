// Values and names as text. `quantity` agrees with model/units.py.
"use strict";

const SMALL = [
  ["n", 1e-9],
  ["µ", 1e-6],
  ["m", 1e-3],
  ["", 1],
];
const LARGE = [
  ["", 1],
  ["k", 1e3],
  ["M", 1e6],
  ["G", 1e9],
  ["T", 1e12],
];
const PREFIXES = new Map([
  ["s", SMALL],
  ...["B", "B/s", "1/s", "Hz"].map((unit) => [unit, LARGE]),
  ...["J", "W"].map((unit) => [unit, [...SMALL, ...LARGE]]),
]);
const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

/** The multiple of a base unit in which `magnitude` reads best, and its size. */
function displayUnit(magnitude, unit) {
  const prefixes = (magnitude && PREFIXES.get(unit)) || [["", 1]];
  const [prefix, size] = prefixes.findLast(([, s]) => Math.abs(magnitude) >= s) ?? prefixes[0];
  return [prefix + (unit === "1/s" ? "/s" : unit), size];
}

function quantity(value, unit) {
  if (value == null) return "–";
  const [shown, size] = displayUnit(Number(value.toPrecision(3)), unit);
  const number = value / size;
  const text = Math.abs(number) >= 99.95 || !number ? WHOLE.format(number) : number.toPrecision(3);
  return `${text} ${shown}`.trim();
}

/** Plus is up, also from below zero. */
function percent(ratio, before = 1) {
  if (ratio == null || !Number.isFinite(ratio)) return "–";
  const change = 100 * (before < 0 ? 1 - ratio : ratio - 1);
  const size = Math.abs(change);
  const digits = size >= 0.005 && size < 0.095 ? 2 : 1;
  return `${change < 0 ? "-" : "+"}${size >= 9.95 ? WHOLE.format(size) : size.toFixed(digits)}%`;
}

const count = (number, noun, plural = `${noun}s`) =>
  `${WHOLE.format(number)} ${number === 1 ? noun : plural}`;
const day = (time) => time.slice(0, 10);
const minute = (time) => `${day(time)} ${time.slice(11, 16)} UTC`;
const short = (hash) => hash.slice(0, 8);
const capital = (text) => text[0].toUpperCase() + text.slice(1);

const paramWords = (params) =>
  Object.keys(params)
    .sort()
    .map((key) => `${key}=${[params[key]].flat().join(" ")}`);

function seriesName({ benchmark, params, metric }) {
  const pairs = paramWords(params).join(", ");
  return [benchmark, pairs && `[${pairs}]`, metric !== "value" && metric].filter(Boolean).join(" ");
}

/** Machine, variant and branch, less those that go without saying. */
function whereabouts({ machine, variant, branch }) {
  const names = [machine, variant].filter((name) => name !== "default");
  return [...names, branch !== SITE.branch && branch].filter(Boolean).join(" · ");
}

const momentName = (moment) =>
  moment.commit ? (moment.tags[0] ?? short(moment.commit)) : minute(moment.time);

function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

const extent = (values) =>
  values.reduce(([low, high], v) => [Math.min(low, v), Math.max(high, v)], [Infinity, -Infinity]);

/** Above zero if going from `before` to `after` is for the worse. */
const worsening = (before, after, better) =>
  before === after ? 0 : ((better === "lower" ? 1 : -1) * (after - before)) / Math.abs(before);
