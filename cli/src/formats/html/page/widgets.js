// The parts that every view is made of.

/** @import { Child } from "./dom.js" */
import { button, h, having, keyStop, link, linkTo } from "./dom.js";
import { count, largest, mostFirst } from "./numbers.js";

/** The rows that a list starts with. Only these are in the document, which keeps a huge run quick. */
export const PAGE_ROWS = 40;

/**
 * @param {string} tone
 * @param {string} [label]
 */
export function badge(tone, label = tone) {
  return h(`span.badge.${tone}`, label);
}

/**
 * @param {string} title
 * @param {Child | Child[]} content
 * @param {string} [more] The address of the whole list.
 */
export function panel(title, content, more) {
  return h("section.card", h("header", h("h2", title), more && link(more, "See all")), content);
}

/**
 * @param {Child[]} main
 * @param {Child[]} aside
 */
export function twoColumns(main, aside) {
  return h("div.columns", h("div", main), h("aside", aside));
}

/** @param {string} text */
export function nothing(text) {
  return h("p.card.nothing", text);
}

/**
 * The head of the page of one thing.
 * @param {string} kind
 * @param {Child | Child[]} content
 * @param {Record<string, Child>} [figures]
 */
export function subject(kind, content, figures = {}) {
  const list = Object.entries(figures).map(([name, figure]) => h("div", h("dt", name), h("dd", figure)));
  return h("section.card.subject", h("p.kind", kind), content, list.length > 0 && h("dl.figures", list));
}

/**
 * A sentence of ours, in which the user's names are quoted.
 * @param {string} text
 */
export function sentence(text) {
  const parts = text.split(/"([^"]+(?:"\."[^"]+)*)"/);
  return parts.map((part, at) => (at % 2 === 1 ? h("code.name", part.replaceAll('"."', ".")) : part));
}

/**
 * Fills `holder` with the first items, and returns the button that adds more.
 * @template T
 * @param {HTMLElement} holder
 * @param {T[]} items
 * @param {(item: T) => Node} render
 * @param {number} first
 */
export function paged(holder, items, render, first) {
  let shown = 0;
  const more = button("button.more", "", () => {
    const next = shown;
    show(4 * PAGE_ROWS);
    /** @type {HTMLElement | null} */ (holder.children[next].querySelector("a"))?.focus();
  });
  const show = (/** @type {number} */ rows) => {
    holder.append(...items.slice(shown, shown + rows).map(render));
    shown += rows;
    more.textContent = `Show more (${count(items.length - shown)} left)`;
    more.hidden = shown >= items.length;
  };
  show(first);
  return more;
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => Node} render
 */
export function pagedList(items, render, first = PAGE_ROWS) {
  const holder = h("div");
  return h("div", holder, paged(holder, items, render, first));
}

/**
 * @template T
 * @typedef {object} Column
 * @property {string} title
 * @property {(item: T) => Child | Child[]} cell
 * @property {(item: T) => number} [measure] Makes it a column of figures, which can be sorted.
 * @property {"wide" | "minor"} [role] A minor column gives way on a narrow screen.
 */

/**
 * @template T
 * @param {string} title
 * @param {(item: T) => number | null} measure
 * @param {(figure: number | null) => string} [show]
 * @param {"minor"} [role]
 * @returns {Column<T>}
 */
export function figureColumn(title, measure, show = count, role = undefined) {
  const cell = (/** @type {T} */ item) => h(measure(item) ? "span" : "span.soft", show(measure(item)));
  return { title, cell, measure: (item) => measure(item) ?? -1, role };
}

/**
 * @template T
 * @param {T[]} items
 * @param {Column<T>[]} columns
 */
export function dataTable(items, columns, first = PAGE_ROWS) {
  const classes = columns.map(({ measure, role }) => `${measure ? ".number" : ""}${role ? `.${role}` : ""}`);
  const row = (/** @type {T} */ item) =>
    h(
      "tr",
      columns.map(({ cell }, at) => h(`td${classes[at]}`, cell(item))),
    );
  const [body, foot] = [h("tbody"), h("div")];
  const fill = (/** @type {T[]} */ rows) => {
    body.replaceChildren();
    foot.replaceChildren(paged(body, rows, row, first));
  };
  const heads = columns.map(({ title, measure }, at) => {
    if (!measure) return h(`th${classes[at]}`, title);
    const sort = () => {
      const sign = heads[at].ariaSort === "descending" ? -1 : 1;
      for (const head of heads) head.ariaSort = null;
      heads[at].ariaSort = sign === 1 ? "descending" : "ascending";
      fill(mostFirst(items, (item) => sign * measure(item)));
    };
    return h(`th${classes[at]}`, button("button", title, sort));
  });
  fill(items);
  return h("div.card.rows", h("div.scroll", h("table", h("thead", h("tr", heads)), body)), foot);
}

/**
 * @param {number} value
 * @param {number} most
 * @param {string} [tone]
 */
export function bar(value, most, tone = "plain") {
  const width = most > 0 && value > 0 ? Math.max(1, (100 * value) / most) : 0;
  return h("div.track", having(h(`div.bar.${tone}`), { style: `width: ${width}%` }));
}

/**
 * @param {string} kind What the names are of, for their links.
 * @param {{name: string, label: Child | Child[], value: number, before?: number, tone?: string}[]} rows
 */
export function bars(kind, rows) {
  const most = largest(rows, ({ value, before }) => Math.max(value, before ?? 0));
  return rows.map(({ name, label, value, before, tone }) =>
    h(
      "div.measure",
      h("div", keyStop(linkTo(kind, name)), h("span.number.soft", label)),
      before !== undefined && bar(before, most, "before"),
      bar(value, most, tone),
    ),
  );
}

/**
 * Nothing where the browser keeps the clipboard to itself, as over plain HTTP.
 * @param {string} text
 */
export function copyButton(text) {
  const copy = async (/** @type {HTMLElement} */ element) => {
    element.textContent = await navigator.clipboard.writeText(text).then(
      () => "Copied",
      () => "Not copied",
    );
  };
  return navigator.clipboard && button("button.copy", "Copy", copy);
}

/**
 * A titled part of a page, or nothing if it has no items.
 * @template T
 * @param {string} title
 * @param {T[] | undefined} items
 * @param {(items: T[]) => Child} render
 */
export function part(title, items, render) {
  return items?.length ? h("section", h("h2", title, h("span.tally", count(items.length))), render(items)) : null;
}

/** @param {string[]} notes */
export function notesPanel(notes) {
  return (
    notes.length > 0 &&
    panel(
      "Notes",
      pagedList(notes, (note) => h("p.soft", sentence(note)), 5),
    )
  );
}
