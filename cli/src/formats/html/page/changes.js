// The tables of a comparison, in which each figure has two sides.

/** @import { Change, Delta, Operations, Pair, TableOperations, TestChange } from "./data" */
/** @import { Column } from "./widgets.js" */
import { h, having, keyStop, linkTo } from "./dom.js";
import { count, duration, largest, signed } from "./numbers.js";
import { sqlLine } from "./sql.js";
import { badge, bar, dataTable } from "./widgets.js";

/** @typedef {TableOperations & {time: Delta, added: string[], removed: string[]}} TableChange */

/**
 * @param {Delta} delta
 * @returns {Pair<number>}
 */
export function sidesOf({ baseline, candidate }) {
  return [baseline, candidate];
}

/**
 * As in `1 → 21`, or one figure if it did not move.
 * @param {Pair<number | null>} sides
 * @param {(figure: number | null) => string} [show]
 */
export function fromTo(sides, show = count) {
  const [before, after] = sides.map((side) => show(side));
  if (before === after) return h(sides[1] ? "span" : "span.soft", after);
  if (sides[0] === null) return h("span", after);
  // Only counts are coloured. A time also moves with the machine.
  const tone = show !== count ? "plain" : (sides[1] ?? 0) > (sides[0] ?? 0) ? "rise" : "fall";
  return h("span.from-to", h("span.soft", `${before} → `), h(`b.${tone}`, after));
}

/**
 * @template T
 * @param {string} title
 * @param {(item: T) => Pair<number | null>} sides
 * @param {"minor"} [role]
 * @returns {Column<T>}
 */
function movingColumn(title, sides, role) {
  const measure = (/** @type {T} */ item) => (sides(item)[1] ?? 0) - (sides(item)[0] ?? 0);
  return { title, role, measure, cell: (item) => fromTo(sides(item)) };
}

/**
 * @param {string} title
 * @param {"mean" | "p95"} field
 * @returns {Column<Change>}
 */
function latencyColumn(title, field) {
  const delta = (/** @type {Change} */ change) => (change[field][1] ?? 0) - (change[field][0] ?? 0);
  const cell = (/** @type {Change} */ change) => {
    const [before, after] = change[field];
    const figure = duration(after ?? before);
    if (before === null || after === null) return figure;
    if (!change.reliable) return having(h("span.soft", figure), { title: "Too few calls to compare" });
    return [figure, h("small.soft", signed(delta(change), duration))];
  };
  return { title, role: "minor", cell, measure: (change) => (change.reliable ? delta(change) : -Number.MAX_VALUE) };
}

/** @param {Change} change */
export function sqlOf({ diff, statement }) {
  return diff.length > 0 ? diff : statement;
}

/**
 * @param {Change[]} changes
 * @param {number} [first]
 */
export function changeTable(changes, first) {
  const statement = (/** @type {Change} */ change) =>
    h("div.change", badge(change.kind), keyStop(linkTo("statement", change.fingerprint, sqlLine(sqlOf(change)))));
  const rate = (/** @type {Change} */ { kind, rate }) => rate[kind === "removed" ? 0 : 1];
  return dataTable(
    changes,
    [
      { title: "Statement", role: "wide", cell: statement },
      movingColumn("Calls", (change) => change.calls),
      { title: "Per 1,000", role: "minor", measure: rate, cell: (change) => rate(change).toFixed(1) },
      movingColumn("Rows", (change) => change.rows, "minor"),
      latencyColumn("Mean", "mean"),
      latencyColumn("p95", "p95"),
    ],
    first,
  );
}

/** @type {[title: string, field: keyof Operations][]} */
const OPERATION_FIELDS = [
  ["Selects", "selects"],
  ["Inserts", "inserts"],
  ["Updates", "updates"],
  ["Deletes", "deletes"],
];

/** @param {Operations} item */
export function operationFigures(item) {
  return Object.fromEntries(OPERATION_FIELDS.map(([title, field]) => [title, fromTo(sidesOf(item[field]))]));
}

/** @returns {Column<Operations>[]} */
function operationColumns() {
  return OPERATION_FIELDS.map(([title, field]) => movingColumn(title, (item) => sidesOf(item[field]), "minor"));
}

/**
 * @param {TestChange[]} tests
 * @param {number} [first]
 */
export function testChangeTable(tests, first) {
  /** @type {Column<TestChange>[]} */
  const columns = [
    { title: "Test", role: "wide", cell: ({ test }) => keyStop(linkTo("test", test)) },
    movingColumn("Calls", ({ calls }) => sidesOf(calls)),
    ...operationColumns(),
  ];
  return dataTable(tests, columns, first);
}

/** @param {TableChange} table */
export function tableNews({ presence, new_write_target, added, removed }) {
  const drift = [...added.map((column) => h("ins", `+${column}`)), ...removed.map((column) => h("del", `−${column}`))];
  return [
    h(
      "span.badges",
      presence !== "persistent" && badge(presence),
      new_write_target && badge("warning", "now written to"),
    ),
    drift.length > 0 && having(h("code.sql.drift", drift), { title: "The columns that only one side uses" }),
  ];
}

/**
 * @param {TableChange[]} tables
 * @param {number} [first]
 */
export function tableChangeTable(tables, first) {
  const most = largest(tables, ({ time }) => Math.max(time.baseline, time.candidate));
  /** @type {Column<TableChange>[]} */
  const columns = [
    {
      title: "Table",
      role: "wide",
      cell: (table) => [keyStop(linkTo("table", table.table_name)), ...tableNews(table)],
    },
    ...operationColumns(),
    { title: "Time", measure: ({ time }) => time.delta, cell: ({ time }) => fromTo(sidesOf(time), duration) },
    { title: "", role: "minor", cell: ({ time }) => [bar(time.baseline, most, "before"), bar(time.candidate, most)] },
  ];
  return dataTable(tables, columns, first);
}
