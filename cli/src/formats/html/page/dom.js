// Builds elements. Text only ever becomes a text node, so no name of a user's can be markup.

/** @typedef {Node | string | null | undefined | false} Child */

/** Controls other than a line break, and what reorders the text around it. */
const INVISIBLE = /[^\P{Cc}\n]|[\u2028-\u202e\u2066-\u2069]/gu;

/** @param {string} text */
export function printable(text) {
  return text.replace(INVISIBLE, (letter) => `\\u{${letter.charCodeAt(0).toString(16)}}`);
}

/**
 * @param {string} selector A tag and its classes, as in `span.badge.error`.
 * @param {(Child | Child[])[]} children
 */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length > 0) element.className = classes.join(" ");
  for (const child of children.flat()) {
    if (child) element.append(typeof child === "string" ? printable(child) : child);
  }
  return element;
}

/**
 * @param {HTMLElement} element
 * @param {Record<string, string | number | boolean>} attributes
 */
export function having(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, printable(String(value)));
  return element;
}

/**
 * @param {string} selector
 * @param {Child | Child[]} label
 * @param {(button: HTMLElement) => void} action
 */
export function button(selector, label, action) {
  const element = having(h(selector, label), { type: "button" });
  element.addEventListener("click", () => action(element));
  return element;
}

/**
 * The whole state of the page is in its address, so Back works and a view can be linked to.
 * @param {string} page
 * @param {Record<string, string>} [options]
 */
export function address(page, options = {}) {
  const query = new URLSearchParams(Object.entries(options).filter(([, value]) => value !== "")).toString();
  return `#${page}${query && "?"}${query}`;
}

/** @typedef {{page: string, options: Record<string, string>}} Route */

/** @returns {Route} */
export function currentRoute() {
  const [page, query] = location.hash.slice(1).split("?");
  return { page: page || "overview", options: Object.fromEntries(new URLSearchParams(query)) };
}

/**
 * @param {string} href
 * @param {(Child | Child[])[]} children
 */
export function link(href, ...children) {
  return having(h("a", ...children), { href });
}

/**
 * A link to the page of one test, table, rule, statement or finding.
 * @param {string} kind
 * @param {string} id
 * @param {Child | Child[]} [label]
 */
export function linkTo(kind, id, label = id) {
  return link(address(kind, { id }), label);
}

/**
 * Makes a link one that j and k stop at.
 * @param {HTMLElement} element
 */
export function keyStop(element) {
  element.classList.add("stop");
  return element;
}

export function embeddedData() {
  return JSON.parse(document.getElementById("data")?.textContent ?? "");
}
