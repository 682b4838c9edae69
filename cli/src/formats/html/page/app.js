// The tabs, the search box and the keys, around whichever view the address names.

/** @import { Child } from "./dom.js" */
/** @import { Section } from "./section.js" */
import { address, currentRoute, h, having, link } from "./dom.js";
import { count } from "./numbers.js";
import { nothing } from "./widgets.js";

const KEYS = [
  ["/", "search"],
  ["j k", "next, previous"],
  ["Enter", "open"],
  ["Esc", "clear, or go up"],
  ["1–9", "tabs"],
  ["t", "theme"],
];

/**
 * @typedef {object} Site
 * @property {() => Child[]} overview
 * @property {Section[]} sections
 * @property {Map<string, (id: string) => Child[] | undefined>} details Each is under the tab of its plural.
 */

/**
 * @param {Section[]} sections
 * @param {string} q
 */
function searchResults(sections, q) {
  const found = sections.filter(({ matches }) => matches(q) > 0);
  const result = (/** @type {Section} */ { page, title, matches, preview }) =>
    h("section", h("h2", link(address(page, { q }), title), h("span.tally", count(matches(q)))), preview(q));
  return found.length > 0 ? found.map(result) : [nothing("Nothing matches.")];
}

/** @param {Site} site */
function content({ overview, sections, details }) {
  const route = currentRoute();
  const { id = "", q } = route.options;
  if (route.page === "overview") return q ? searchResults(sections, q) : overview();
  const view = sections.find(({ page }) => page === route.page)?.view(route) ?? details.get(route.page)?.(id);
  return view ?? [nothing("This report has nothing of that name.")];
}

/** @param {Section[]} sections */
function tabLinks(sections) {
  const { page: current, options } = currentRoute();
  const q = options.q ?? "";
  const tab = (/** @type {string} */ page, /** @type {Child[]} */ label) =>
    having(link(address(page, { q }), label), {
      id: `tab-${page}`,
      "aria-current": [current, `${current}s`].includes(page) && "page",
    });
  return [
    tab("overview", ["Overview"]),
    ...sections.map(({ page, title, matches }) => tab(page, [title, h("span.tally", count(matches(q)))])),
  ];
}

/**
 * @param {HTMLElement} view
 * @param {number} step
 */
function moveFocus(view, step) {
  const stops = [...view.querySelectorAll(".stop, .more")].filter((element) => element.checkVisibility());
  const next = stops[Math.max(stops.indexOf(document.activeElement ?? view) + step, 0)];
  if (next instanceof HTMLElement) next.focus();
}

/**
 * @param {HTMLElement} tabs
 * @param {HTMLInputElement} search
 * @param {HTMLElement} view
 */
function listenToKeys(tabs, search, view) {
  const click = (/** @type {Element | null} */ element) => /** @type {HTMLElement | null} */ (element)?.click();
  const leave = () => {
    const { page, options } = currentRoute();
    if (options.id) click(tabs.querySelector("[aria-current=page]") ?? tabs.firstElementChild);
    else location.replace(address(page));
    view.focus({ preventScroll: true });
  };
  /** @type {Record<string, () => void>} */
  const typing = { Escape: leave, Enter: () => moveFocus(view, 1), ArrowDown: () => moveFocus(view, 1) };
  /** @type {Record<string, () => void>} */
  const reading = {
    Escape: leave,
    "/": () => search.select(),
    j: () => moveFocus(view, 1),
    k: () => moveFocus(view, -1),
    t: () => click(document.getElementById("theme")),
  };
  for (let number = 1; number <= 9; number++) reading[number] = () => click(tabs.children[number - 1]);
  document.addEventListener("keydown", (event) => {
    const action = (event.target === search ? typing : reading)[event.key];
    const isTaken = event.ctrlKey || event.metaKey || event.altKey || event.isComposing;
    if (!action || isTaken || event.target instanceof HTMLSelectElement) return;
    event.preventDefault();
    action();
  });
}

/** @param {Site} site */
export function start(site) {
  const tabs = having(h("nav"), { "aria-label": "Views" });
  const search = /** @type {HTMLInputElement} */ (
    having(h("input"), { type: "search", placeholder: "Search SQL, tests, tables", "aria-label": "Search" })
  );
  const view = having(h("div"), { id: "view", tabindex: -1 });
  const keys = KEYS.map(([key, meaning]) => h("span", h("kbd", key), ` ${meaning}`));
  const app = h("div", h("div.toolbar", tabs, h("label.search", search, h("kbd", "/"))), view, h("p.keys", keys));
  document.querySelector("main")?.append(app);

  let place = "";
  const draw = () => {
    const { page, options } = currentRoute();
    const [focused, lastPlace] = [document.activeElement?.id, place];
    place = address(page, { id: options.id ?? "" });
    search.value = options.q ?? "";
    tabs.replaceChildren(...tabLinks(site.sections));
    view.replaceChildren(h("div", content(site)));
    // What had the focus may have been drawn anew, or be gone.
    if (lastPlace && document.activeElement === document.body) {
      (document.getElementById(focused ?? "") ?? view).focus({ preventScroll: true });
    }
    if (place !== lastPlace && scrollY > app.offsetTop) scrollTo(0, app.offsetTop);
  };
  search.addEventListener("input", () => {
    const { page, options } = currentRoute();
    if (options.id) location.assign(address("overview", { q: search.value }));
    else location.replace(address(page, { ...options, q: search.value }));
  });
  addEventListener("hashchange", draw);
  listenToKeys(tabs, search, view);
  draw();
}
