// The site's scripts cannot be modules, since those do not load from file://. Instead each may
// define one global, its namespace. `make check` installs ESLint and runs it.
import js from "./.tools/eslint/node_modules/@eslint/js/src/index.js";

const ASSETS = "workflow/perftrail/site/assets";
const NAMESPACES = `dom data format parts listing plot marks historyChart explorer scaling
  timeline explanation verdicts`.split(/\s+/);
// Only what the scripts use is listed, so that a stray `name` or `status` counts as undefined.
const BROWSER = `addEventListener atob Blob CustomEvent dispatchEvent document Event getComputedStyle
  getSelection history localStorage location matchMedia navigator reportError URL
  URLSearchParams`.split(/\s+/);
const known = [...NAMESPACES, ...BROWSER, "Plotly"].map((name) => [name, "readonly"]);

export default [
  {
    files: [`${ASSETS}/**/*.js`],
    languageOptions: { sourceType: "script", globals: Object.fromEntries(known) },
    rules: {
      ...js.configs.recommended.rules,
      "no-undef": "error",
      "no-implicit-globals": ["error", { lexicalBindings: true }],
      "no-unused-vars": "error",
    },
  },
  ...NAMESPACES.map((name) => ({
    files: [`${ASSETS}/${name === "historyChart" ? "history" : name}.js`],
    languageOptions: { globals: { [name]: "writable" } },
    rules: {
      "no-redeclare": ["error", { builtinGlobals: false }],
      "no-unused-vars": ["error", { varsIgnorePattern: `^${name}$` }],
    },
  })),
];
