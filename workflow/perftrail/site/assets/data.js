// This script loads the data files. They are scripts, since a page on file:// can fetch no others.
"use strict";

const data = (() => {
  const received = new Map();
  const scripts = new Map();
  let catalog;

  /** Each file in data/ calls this. */
  const receive = (name, json) => received.set(name, JSON.parse(json));
  const notLoaded = (file) => new dom.NotFound(`${file} could not be loaded. Reload the page.`);
  const times = (count, make) => Array.from({ length: count }, (_, at) => make(at));

  function loadScript(file, version = dom.site.version) {
    const start = (onload, reject) => {
      const onerror = () => (scripts.delete(file), reject(notLoaded(file)));
      document.head.append(dom.h("script", { src: `${file}?${version}`, onload, onerror }));
    };
    if (!scripts.has(file)) scripts.set(file, new Promise(start));
    return scripts.get(file);
  }

  async function load(name) {
    await loadScript(`data/${name}.js`);
    if (!received.has(name)) throw notLoaded(`data/${name}.js`);
    return received.get(name);
  }

  /** A table comes in parts, so that a page need load only the one that has its record. */
  async function loadRecord(table, key, noun) {
    const head = await load(table);
    const part = head.starts.findLastIndex((start) => start <= key) + 1;
    const { records } = part ? await load(`${table}.${part}`) : head;
    if (!Object.hasOwn(records, key)) throw new dom.NotFound(`This site has no ${noun} "${key}".`);
    return records[key];
  }

  // These three undo the encodings of site/tables.py.

  function unpack({ fields, rows }) {
    return rows.map((row) => {
      const record = {};
      fields.forEach((field, at) => (record[field] = row[at]));
      return record;
    });
  }

  const unpackNumbers = (stretches) =>
    stretches.flatMap(([first, count]) => times(count, (at) => first + at));

  function unpackFigures({ statuses = {}, ...columns }) {
    const rows = [];
    for (const [name, text] of Object.entries(columns)) {
      const bytes = Uint8Array.from(atob(text), (char) => char.charCodeAt(0));
      new Float64Array(bytes.buffer).forEach((number, at) => {
        rows[at] ??= { status: "ok", min: null, max: null };
        rows[at][name] = Number.isNaN(number) ? null : number;
      });
    }
    for (const [status, stretches] of Object.entries(statuses)) {
      for (const at of unpackNumbers(stretches)) rows[at].status = status;
    }
    return rows;
  }

  /** Lists all series and revisions. A revision is a commit, or a time if there is no commit. */
  async function loadCatalog() {
    const raw = await load("catalog");
    if (catalog) return catalog;
    const [series, revisions, places] = [raw.series, raw.revisions, raw.places].map(unpack);
    for (const one of series) {
      one.anchor = one.id.split("-")[0];
      one.params = JSON.parse(one.params_text);
      one.name = format.seriesName(one);
    }
    revisions.forEach((revision, at) => {
      Object.assign(revision, { at, places: revision.places.map((number) => places[number]) });
    });
    const byNumber = new Map(series.map((one) => [`${one.anchor} ${one.number}`, one]));
    const byKey = new Map(revisions.map((revision) => [revision.key, revision]));
    const byId = new Map(series.map((one) => [one.id, one]));
    return (catalog = { ...raw, series, revisions, byId, byNumber, byKey });
  }

  /** An address may name a revision by a tag, or by the start of its hash. */
  function findRevision(name) {
    const exact = catalog.byKey.get(name) ?? catalog.revisions.find((r) => r.tags.includes(name));
    const fitting = ({ key }) => name && key.startsWith(name);
    const found = exact ? [exact] : catalog.revisions.filter(fitting);
    return found.length === 1 ? found[0] : null;
  }

  /** Adds its changes to a series of the catalog, and a point for each of its runs. */
  async function loadSeries(id) {
    const series = (await loadCatalog()).byId.get(id);
    if (!series) throw new dom.NotFound(`This site has no series "${id}".`);
    const name = `cases/${series.anchor}`;
    const { owner, description, run_blocks, series_per_block } = await load(name);
    const loadRow = (row) => Promise.all(times(run_blocks, (at) => load(`${name}.${row}.${at}`)));
    const row = Math.floor(series.number / series_per_block);
    const [runBlocks, blocks] = await Promise.all([loadRow("runs"), loadRow(row)]);
    const runs = runBlocks.flatMap(unpack);
    const points = blocks.flatMap(({ [series.number]: own }) => {
      const figures = own ? unpackFigures(own.figures) : [];
      return unpackNumbers(own?.runs ?? []).map((number, at) => {
        const run = runs[number];
        return { ...run, ...figures[at], revision: catalog.byKey.get(run.revision) };
      });
    });
    const changes = (await loadChanges()).filter((change) => change.series === id);
    return { ...series, owner, description, changes, points };
  }

  /** Gives a revision's runs and comparisons, and for each case the results of its series. */
  async function loadRevision({ file }) {
    const { runs, cases, comparisons } = await load(`revisions/${file}`);
    const withResults = ({ series, figures, ...rest }) => {
      const numbers = unpackNumbers(series);
      const seriesAt = (at) => catalog.byNumber.get(`${rest.anchor} ${numbers[at]}`);
      const result = (one, at) => ({ ...one, series: seriesAt(at), hardware: rest.hardware });
      return { ...rest, results: unpackFigures(figures).map(result) };
    };
    return { runs: unpack(runs), cases: cases.map(withResults), comparisons };
  }

  /** site/runs.py has a table for the runs of each commit's folder. */
  async function loadRun(path) {
    const table = path.match(/\/([0-9a-f]+)\/[^/]*\/[^/]*$/)?.[1] ?? "other";
    const { tables } = await load("runs");
    if (!tables.includes(table)) throw new dom.NotFound(`This site has no run "${path}".`);
    return { path, ...(await loadRecord(`runs/${table}`, path, "run")) };
  }

  async function loadResults(run) {
    const loadPart = async ({ names, figures, samples }) => {
      const named = unpack(await load(names));
      const result = (one, at) => ({ ...named[at], ...one, samples: samples[at] ?? [] });
      return unpackFigures(figures).map(result);
    };
    return (await Promise.all(run.results.map(loadPart))).flat();
  }

  /** Gives them in the order of changes.json. `commits` are those that a change may lie at. */
  async function loadChanges() {
    const [{ changes, locations, ranges }, { byId }] = await Promise.all([
      load("changes"),
      loadCatalog(),
    ]);
    const shared = unpack(locations).map((one) => ({ ...one, commits: ranges[one.commits] }));
    return unpack(changes).map((change) => {
      const { name, machine, variant, branch, better, live } = byId.get(change.series);
      return { name, machine, variant, branch, better, live, ...change, ...shared[change.location] };
    });
  }

  return {
    receive,
    loadScript,
    unpack,
    loadCatalog,
    findRevision,
    loadSeries,
    loadRevision,
    loadRun,
    loadResults,
    loadChanges,
  };
})();
