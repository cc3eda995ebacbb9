// Loading the site's data. It comes as scripts, since a page on file:// may fetch nothing else.
"use strict";

const SITE = document.documentElement.dataset;

class Missing extends Error {}

const received = new Map();
const scripts = new Map();

/** Each file in data/ calls this. */
function receive(name, json) {
  received.set(name, JSON.parse(json));
}

function loadScript(path) {
  if (!scripts.has(path)) {
    const loading = new Promise((onload, reject) => {
      const onerror = () => reject(new Missing(`${path} could not be loaded. Reload the page.`));
      document.head.append(h("script", { src: path, onload, onerror }));
    });
    scripts.set(path, loading);
  }
  return scripts.get(path);
}

async function load(name) {
  await loadScript(`data/${name}.js?${SITE.version}`);
  return received.get(name);
}

/** One record of a table that site/tables.py wrote. */
async function lookUp(table, key, noun) {
  const head = await load(table);
  const part = head.starts.findLastIndex((start) => start <= key) + 1;
  const { records } = part ? await load(`${table}.${part}`) : head;
  if (!Object.hasOwn(records, key)) throw new Missing(`This site has no ${noun} "${key}".`);
  return records[key];
}

async function loadAll(table) {
  const head = await load(table);
  const rest = await Promise.all(head.starts.map((_, at) => load(`${table}.${at + 1}`)));
  return [head, ...rest].flatMap((part) => Object.values(part.records));
}

function unpack({ fields, rows }) {
  return rows.map((row) => {
    const record = {};
    fields.forEach((field, at) => (record[field] = row[at]));
    return record;
  });
}

let catalog;

/** Every series with its latest value, and every commit or night that was measured. */
async function loadCatalog() {
  const raw = await load("catalog");
  if (!catalog) {
    catalog = { ...raw, series: unpack(raw.series), moments: unpack(raw.moments) };
    for (const one of catalog.series) one.name = seriesName(one);
    catalog.moments.forEach((moment, at) => (moment.at = at));
  }
  return catalog;
}

/** A series of the catalog, with its points and changes. */
async function loadSeries(id) {
  const [own, { series, moments }] = await Promise.all([
    lookUp("series", id, "series"),
    loadCatalog(),
  ]);
  const itsCase = await lookUp("cases", own.case, "case");
  const runs = unpack(itsCase.runs);
  const points = own.values.map((value, at) => {
    const run = runs[own.runs?.[at] ?? own.first + at];
    const isMeasured = typeof value === "number";
    return {
      ...run,
      moment: moments[run.moment],
      hardware: catalog.hardware[run.hardware],
      status: isMeasured ? "ok" : value,
      value: isMeasured ? value : null,
      low: own.lows?.[at] ?? null,
      high: own.highs?.[at] ?? null,
    };
  });
  const { owner, description } = itsCase;
  const { plot, changes } = own;
  return { ...series.find((one) => one.id === id), owner, description, plot, changes, points };
}

/** site/runs.py files a run under the last two digits of its commit's folder. */
async function loadRun(path) {
  const shelf = path.match(/([0-9a-f]{2})\/[^/]*\/[^/]*$/)?.[1] ?? "other";
  const { shelves } = await load("runs");
  if (!shelves.includes(shelf)) throw new Missing(`This site has no run "${path}".`);
  return lookUp(`runs/${shelf}`, path, "run");
}

const storedFile = (run, file) =>
  `../runs/${`${run}/${file}`.split("/").map(encodeURIComponent).join("/")}`;
