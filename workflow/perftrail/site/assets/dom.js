// This script builds elements, renders a page, and keeps the page's state in the address.
"use strict";

const dom = (() => {
  const SVG_TAGS = new Set(["svg", "path", "circle", "line", "rect"]);
  const site = document.documentElement.dataset;

  class NotFound extends Error {}

  /** Builds an element, as in h("a.badge", { href }, "text"). Text is never read as HTML. */
  function h(selector, ...children) {
    const [tag, ...classes] = selector.split(".");
    const node = SVG_TAGS.has(tag)
      ? document.createElementNS("http://www.w3.org/2000/svg", tag)
      : document.createElement(tag);
    const attributes = children[0]?.constructor === Object ? children.shift() : {};
    for (const [key, value] of Object.entries(attributes)) {
      if (typeof value === "function") node.addEventListener(key.slice("on".length), value);
      else if (value === true) node.setAttribute(key, "");
      else if (value !== false && value != null) node.setAttribute(key, value);
    }
    node.classList.add(...classes);
    return fill(node, children);
  }

  /** False and empty children are left out, so that a caller can write `condition && child`. */
  function fill(node, ...children) {
    node.replaceChildren(...children.flat(Infinity).filter(Boolean));
    return node;
  }

  /** The state of the view is kept after the # of the address, so that a link can restore it. */
  const view = {
    all: () => Object.fromEntries(new URLSearchParams(location.hash.slice(1))),
    get: (key) => new URLSearchParams(location.hash.slice(1)).get(key) ?? "",
    set(values) {
      const state = new URLSearchParams(location.hash.slice(1));
      for (const [key, value] of Object.entries(values)) {
        if (value === "" || value == null) state.delete(key);
        else state.set(key, value);
      }
      history.replaceState(null, "", `#${state}`);
    },
  };

  const address = (page, state) => `${page}.html#${new URLSearchParams(state)}`;

  function alertOf(error) {
    if (!(error instanceof NotFound)) reportError(error);
    return h("p.note", { role: "alert" }, error.message);
  }

  /** A page calls this after it has changed the address. */
  const renderAgain = () => dispatchEvent(new Event("hashchange"));

  /** Fills #view with what `render` gives, now and whenever the user goes to another address. */
  function renderPage(render) {
    const container = document.getElementById("view");
    let newest;
    async function show() {
      const request = (newest = Symbol());
      container.setAttribute("aria-busy", "true");
      const content = await render().catch((error) => {
        const back = h("a", { href: "index.html" }, "Back to the overview");
        return [h("h1", "This cannot be shown"), alertOf(error), back];
      });
      if (request !== newest) return;
      const focused = document.activeElement?.id;
      fill(container, content);
      if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
      document.title = `${container.querySelector("h1").textContent} · ${site.project}`;
      await Promise.all([...container.querySelectorAll(".plot")].map((chart) => chart.draw()));
      container.setAttribute("aria-busy", "false");
    }
    addEventListener("hashchange", show);
    show();
  }

  function download(name, href) {
    h("a", { href, download: name.replace(/[^\p{L}\p{N}_.=-]+/gu, "-") }).click();
  }

  return { site, NotFound, h, fill, view, address, alertOf, renderAgain, renderPage, download };
})();
