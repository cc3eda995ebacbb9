// Building elements. Text only ever becomes text nodes and attribute values, so names stay inert.
"use strict";

const SVG_TAGS = new Set(["svg", "path", "circle", "line", "rect"]);

/** h("a.badge", {href}, "text", [children]). False and empty children are left out. */
function h(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice("on".length), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.classList.add(...classes);
  return fill(node, children);
}

function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

/** The state of the view, which lives after the # of the address. */
const view = {
  get: (key) => new URLSearchParams(location.hash.slice(1)).get(key) ?? "",
  set(changes) {
    const state = new URLSearchParams(location.hash.slice(1));
    for (const [key, value] of Object.entries(changes)) {
      if (value === "" || value == null) state.delete(key);
      else state.set(key, value);
    }
    history.replaceState(null, "", `#${state}`);
  },
};

const link = (page, state) => `${page}.html#${new URLSearchParams(state)}`;

/** Fills #view with what `render` gives, now and whenever the address is changed from outside. */
function page(render) {
  const place = document.getElementById("view");
  let newest;
  async function show() {
    const turn = (newest = Symbol());
    place.setAttribute("aria-busy", "true");
    const content = await render().catch((error) => {
      if (!(error instanceof Missing)) reportError(error);
      const back = h("a", { href: "index.html" }, "Back to the overview");
      return [h("h1", "This cannot be shown"), h("p", { role: "alert" }, error.message), back];
    });
    if (turn !== newest) return;
    fill(place, content);
    document.title = `${place.querySelector("h1").textContent} · ${SITE.project}`;
    await Promise.all([...place.querySelectorAll(".plot")].map((plot) => plot.draw()));
    place.setAttribute("aria-busy", "false");
  }
  addEventListener("hashchange", show);
  show();
}

function download(name, address) {
  h("a", { href: address, download: name.replace(/[^\p{L}\p{N}_.=-]+/gu, "-") }).click();
}
