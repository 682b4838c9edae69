// A tab's list, with its search and its filters.

/** @import { Child, Route } from "./dom.js" */
import { address, button, h, having } from "./dom.js";
import { count, indexBy, mostFirst } from "./numbers.js";
import { nothing, PAGE_ROWS } from "./widgets.js";

/** A menu lists the commonest values. The search finds the others. */
const MENU_OPTIONS = 200;

/**
 * @template T
 * @typedef {object} Filter
 * @property {string} name
 * @property {(item: T) => (string | null)[]} values
 * @property {string[]} [chips] Its values in their order, if they are few enough to be buttons.
 */

/**
 * @typedef {object} Section
 * @property {string} page
 * @property {string} title
 * @property {(query: string) => number} matches
 * @property {(route: Route) => Child[]} view
 * @property {(query: string) => Child} preview
 */

/**
 * @param {Route} route
 * @param {string} name
 * @param {string} value
 */
function choose({ page, options }, name, value) {
  location.replace(address(page, { ...options, [name]: value }));
}

/**
 * @param {Route} route
 * @param {string} name
 * @param {[value: string, label: string][]} choices
 */
export function menu(route, name, choices) {
  const options = choices.map(([value, label]) => having(h("option", label), { value: encodeURIComponent(value) }));
  const select = /** @type {HTMLSelectElement} */ (having(h("select", options), { id: name, "aria-label": name }));
  select.value = encodeURIComponent(route.options[name] ?? choices[0][0]);
  select.addEventListener("change", () => choose(route, name, decodeURIComponent(select.value)));
  return select;
}

/**
 * @template T
 * @param {Route} route
 * @param {Filter<T>} filter
 * @param {T[]} items Those that pass every other filter.
 */
function control(route, { name, values, chips }, items) {
  const [index, chosen] = [indexBy(items, values), route.options[name]];
  if (chosen && !index.has(chosen)) index.set(chosen, []);
  const size = (/** @type {string} */ value) => index.get(value)?.length ?? 0;
  if (!chips) {
    const listed = mostFirst([...index.keys()], (value) => (value === chosen ? items.length + 1 : size(value)));
    /** @type {[string, string][]} */
    const choices = listed.slice(0, MENU_OPTIONS).map((value) => [value, `${value} (${count(size(value))})`]);
    return choices.length > 0 && menu(route, name, [["", `Any ${name}`], ...choices]);
  }
  const chip = (/** @type {string} */ value) => {
    const toggle = () => choose(route, name, value === chosen ? "" : value);
    const element = button(`button.chip.${value}`, [value, h("span.tally", count(size(value)))], toggle);
    return having(element, { id: `${name}-${value}`, "aria-pressed": value === chosen });
  };
  const present = chips.filter((value) => index.has(value));
  return having(h("div.chips", present.map(chip)), { role: "group", "aria-label": name });
}

/**
 * @template T
 * @param {object} list
 * @param {string} list.title
 * @param {T[]} list.items
 * @param {(item: T) => (string | null)[]} list.words What the search looks in.
 * @param {Filter<T>[]} [list.filters]
 * @param {(route: Route) => Child} [list.controls]
 * @param {(items: T[], first: number, route?: Route) => Child} list.render
 * @returns {Section}
 */
export function section({ title, items, words, filters = [], controls, render }) {
  /** @type {string[] | undefined} */
  let texts;
  let last = { query: "", found: items };
  const search = (/** @type {string} */ query) => {
    if (query !== last.query) {
      // Without its quotes, an ORM's "orders"."email" is found by orders.email.
      const plain = (/** @type {string} */ text) => text.toLowerCase().replace(/["`]/g, "");
      const all = texts ?? items.map((item) => plain(words(item).join(" ")));
      const wanted = plain(query).split(/\s+/);
      texts = all;
      last = { query, found: items.filter((_, at) => wanted.every((word) => all[at].includes(word))) };
    }
    return last.found;
  };
  const view = (/** @type {Route} */ route) => {
    const passing = (/** @type {Filter<T> | null} */ except) => {
      const set = filters.filter((filter) => filter !== except && route.options[filter.name]);
      const passes = (/** @type {T} */ item) =>
        set.every(({ name, values }) => values(item).includes(route.options[name]));
      return search(route.options.q ?? "").filter(passes);
    };
    const shown = passing(null);
    const status = having(h("span.status", `${count(shown.length)} of ${count(items.length)}`), { role: "status" });
    return [
      h(
        "div.filters",
        filters.map((filter) => control(route, filter, passing(filter))),
        controls?.(route),
        status,
      ),
      shown.length > 0 ? render(shown, PAGE_ROWS, route) : nothing(items.length > 0 ? "Nothing matches." : "None."),
    ];
  };
  return {
    page: title.toLowerCase(),
    title,
    matches: (query) => search(query).length,
    view,
    preview: (query) => render(search(query), 4),
  };
}
