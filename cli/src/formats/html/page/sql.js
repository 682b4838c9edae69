// Shows SQL: highlighted, with its faulty part or its edits marked, and its dull stretches folded.

/** @import { DiffPart, Finding } from "./data" */
import { button, h, having } from "./dom.js";

/** @typedef {{edit: DiffPart["edit"] | "fault", text: string}} Part */

export const OPERATIONS = ["select", "insert", "update", "delete", "merge", "other"];

const TOKEN = /("[^"]*"|`[^`]*`|(?:(?:LEFT|RIGHT|FULL|INNER|CROSS) (?:OUTER )?JOIN)\b|[\p{L}\p{N}_$]+|\?)/u;
const KEYWORD = /^[A-Z]{2}[A-Z_ ]*$/;
const CLAUSE = /^(FROM|WHERE|GROUP|HAVING|ORDER|SET|VALUES|UNION|RETURNING|(.* )?JOIN)$/;
const SELECT_LIST = /^(SELECT (?:DISTINCT )?)((?:(?!SELECT | FROM )(?:[^()]|\([^()]*\))){40,4000})( FROM .*)$/s;
/** A shorter statement stays on one line. */
const ONE_LINE = 110;
/** What stays of each end of a stretch that is folded. */
const FOLD_ENDS = { line: 70, block: 400 };

/**
 * @param {string} text
 * @param {{depth: number}} brackets Carried from one part of a statement to the next.
 */
function highlighted(text, brackets) {
  return text.split(TOKEN).map((token, at) => {
    if (at % 2 === 0) brackets.depth += token.split("(").length - token.split(")").length;
    if (token === "?") return h("span.value", token);
    if (!KEYWORD.test(token)) return token;
    return h(brackets.depth === 0 && CLAUSE.test(token) ? "span.keyword.clause" : "span.keyword", token);
  });
}

/**
 * Cuts a text into stretches, of which every second one is folded away.
 * @param {string} text
 * @param {number} ends
 * @returns {string[]}
 */
function folded(text, ends) {
  const [, head, list, tail] = text.match(SELECT_LIST) ?? [];
  if (list) return [head, list, ...folded(tail, ends)];
  if (text.length < 3 * ends) return [text];
  const from = text.lastIndexOf(" ", ends) + 1 || ends;
  const to = Math.max(text.indexOf(" ", text.length - ends), text.length - ends);
  return [text.slice(0, from), text.slice(from, to), text.slice(to)];
}

/**
 * @param {Part[]} parts
 * @param {"line" | "block" | "whole"} form
 */
function marked(parts, form) {
  const brackets = { depth: 0 };
  return parts.map(({ edit, text }) => {
    const ends = FOLD_ENDS[form === "line" || (edit === "same" && parts.length > 3) ? "line" : "block"];
    const stretches = (form === "whole" ? [text] : folded(text, ends)).flatMap((stretch, at) => {
      if (at % 2 === 0) return highlighted(stretch, brackets);
      const unfold = (/** @type {HTMLElement} */ dots) =>
        dots.replaceWith(h("span", highlighted(stretch, { depth: 1 })));
      return form === "line" ? "…" : having(button("button.fold", "…", unfold), { "aria-label": "Show the rest" });
    });
    return h({ same: "span", fault: "mark", removed: "del", added: "ins" }[edit], stretches);
  });
}

/** @param {string | Part[]} sql */
function partsOf(sql) {
  return typeof sql === "string" ? [/** @type {Part} */ ({ edit: "same", text: sql })] : sql;
}

/**
 * For a row of a list.
 * @param {string | Part[]} sql
 */
export function sqlLine(sql) {
  return h("code.sql", marked(partsOf(sql), "line"));
}

/**
 * @param {string | Part[]} sql
 * @param {"block" | "whole"} [form]
 */
export function sqlBlock(sql, form = "block") {
  const block = h("pre.sql", marked(partsOf(sql), form));
  block.classList.toggle("clauses", (block.textContent ?? "").length > ONE_LINE);
  return block;
}

/**
 * @param {string} statement
 * @param {Finding["span"]} span
 * @returns {Part[]}
 */
export function withFault(statement, span) {
  const bytes = new TextEncoder().encode(statement);
  if (!span || span.end - span.start === bytes.length) return partsOf(statement);
  const text = (/** @type {number} */ start, end = bytes.length) => new TextDecoder().decode(bytes.slice(start, end));
  return [
    { edit: "same", text: text(0, span.start) },
    { edit: "fault", text: text(span.start, span.end) },
    { edit: "same", text: text(span.end) },
  ];
}

/** @param {{tables: string}} statement */
export function tablesOf({ tables }) {
  return tables ? tables.split(", ") : [];
}
