// The comparison of two runs.

/** @import { TableChange } from "./changes.js" */
/** @import { Change, Comparison, Delta, Headline, Story } from "./data" */
import { start } from "./app.js";
import {
  changeTable,
  fromTo,
  operationFigures,
  sidesOf,
  sqlOf,
  tableChangeTable,
  tableNews,
  testChangeTable,
} from "./changes.js";
import { address, embeddedData, h, having, keyStop, link, linkTo } from "./dom.js";
import { findingCard, findingViews, schemaSection, schemaTable } from "./findings.js";
import { count, duration, indexBy, mostFirst } from "./numbers.js";
import { section } from "./section.js";
import { OPERATIONS, sqlBlock, tablesOf } from "./sql.js";
import { badge, bars, notesPanel, nothing, pagedList, panel, part, sentence, subject, twoColumns } from "./widgets.js";

const KINDS = ["new", "changed", "removed", "persistent"];
const OVERVIEW_ROWS = 6;

/** @type {Comparison} */
const comparison = embeddedData();
const changeById = new Map(comparison.changes.map((change) => [change.fingerprint, change]));
const findings = findingViews(comparison.findings, comparison.rules, { statements: changeById });
const times = new Map(comparison.table_time.map(({ table_name, total_ms }) => [table_name, total_ms]));
const drifts = new Map(comparison.column_drift.map((drift) => [drift.table_name, drift]));

/** @type {TableChange[]} */
const tables = mostFirst(
  comparison.table_operations.map((table) => ({
    added: [],
    removed: [],
    ...drifts.get(table.table_name),
    ...table,
    time: times.get(table.table_name) ?? { baseline: 0, candidate: 0, delta: 0 },
  })),
  ({ time }) => Math.abs(time.delta),
);

/** @param {Headline["evidence"]} evidence */
function evidenceAddress({ section, fingerprint, id, table_name }) {
  if (id) return address("finding", { id });
  if (fingerprint) return address("statement", { id: fingerprint });
  if (section === "schema_changes") return address("schema", { table: table_name ?? "" });
  return table_name ? address("table", { id: table_name }) : address("tables");
}

/** @param {Change} change */
function changeFacts({ calls, rows, p95, reliable }) {
  return h(
    "p.facts",
    h("span", "calls ", fromTo(calls)),
    h("span", "rows ", fromTo(rows)),
    reliable && h("span", "p95 ", fromTo(p95, duration)),
  );
}

/** @param {Headline} headline */
function headlineCard({ kind, severity, text, statement, evidence }) {
  const change = changeById.get(evidence.fingerprint ?? "");
  const sql = change ? sqlOf(change) : statement;
  const label = badge(severity, kind === "n-plus-one" ? "N+1" : kind.replaceAll("-", " "));
  return h(
    `article.card.headline.${severity}`,
    h("header", label, h("h3", keyStop(link(evidenceAddress(evidence), sentence(text))))),
    sql && sqlBlock(sql),
    change && changeFacts(change),
  );
}

/** @param {Story} story */
function storyCard({ headline, finding: id }) {
  const finding = findings.byId.get(id ?? "");
  if (!finding) return h("div", headline && headlineCard(headline));
  const remark = headline && h("p.facts", link(evidenceAddress(headline.evidence), sentence(headline.text)));
  return findingCard(finding, { remark });
}

function kindsPanel() {
  const byKind = indexBy(comparison.changes, ({ kind }) => [kind]);
  const size = (/** @type {string} */ kind) => byKind.get(kind)?.length ?? 0;
  const slices = [...byKind.keys()].map((kind) => having(h(`i.${kind}`), { style: `flex: ${size(kind)}` }));
  const counts = KINDS.map((kind) =>
    h(`div.${kind}`, link(address("statements", { kind }), h("b", count(size(kind))), kind)),
  );
  return panel("Statements", [h("div.slices", slices), h("div.kinds", counts)], address("statements"));
}

function overview() {
  const legend = h("p.facts", h("span.key.before", "baseline"), h("span.key.plain", "candidate"));
  /** @type {(title: string, kind: string, rows: [string, Delta][], show: typeof count) => HTMLElement | false} */
  const top = (title, kind, rows, show) => {
    const sides = rows.slice(0, OVERVIEW_ROWS).map(([name, delta]) => ({
      name,
      before: delta.baseline,
      value: delta.candidate,
      label: fromTo(sidesOf(delta), show),
    }));
    return (
      rows.length > 0 &&
      panel(title, [...bars(kind, sides), /** @type {HTMLElement} */ (legend.cloneNode(true))], address(`${kind}s`))
    );
  };
  const main = [
    comparison.stories.length > 0 ? pagedList(comparison.stories, storyCard, 12) : nothing("No headlines."),
    part(
      "Fixed",
      comparison.findings.filter(({ state }) => state === "fixed"),
      (fixed) => findings.cards(fixed, 3),
    ),
  ];
  const aside = [
    kindsPanel(),
    top("Database time by table", "table", [...times], duration),
    top(
      "Tests whose calls moved",
      "test",
      comparison.tests.map(({ test, calls }) => [test, calls]),
      count,
    ),
    notesPanel(comparison.notes),
  ];
  return [twoColumns(main, aside)];
}

/** @param {string} id */
function statementPage(id) {
  const change = changeById.get(id);
  if (!change) return undefined;
  const facts = h(
    "p.facts",
    badge(change.kind),
    tablesOf(change).map((table) => linkTo("table", table)),
    h("span", "fingerprint ", h("code", id)),
    !change.reliable && change.calls.every(Boolean) && h("span", "too few calls to compare the times"),
  );
  return [
    subject("Statement", [sqlBlock(sqlOf(change), "whole"), facts], {
      Calls: fromTo(change.calls),
      "Per 1,000 calls": fromTo(change.rate, (rate) => (rate ?? 0).toFixed(1)),
      Rows: fromTo(change.rows),
      Mean: fromTo(change.mean, duration),
      p95: fromTo(change.p95, duration),
      Total: fromTo(change.total, duration),
    }),
    part("Findings", findings.byStatement.get(change.statement), findings.cards),
  ];
}

/** @param {string} name */
function tablePage(name) {
  const table = tables.find(({ table_name }) => table_name === name);
  const figures = table && { ...operationFigures(table), "Database time": fromTo(sidesOf(table.time), duration) };
  const parts = [
    part("Findings", findings.byTable.get(name), (own) => findings.cards(own, 4)),
    part(
      "Statements",
      comparison.changes.filter((change) => tablesOf(change).includes(name)),
      changeTable,
    ),
    part(
      "Schema changes",
      comparison.schema_changes.filter(({ table_name }) => table_name === name),
      schemaTable,
    ),
  ];
  return parts.some(Boolean)
    ? [subject("Table", [h("h2", name), table && h("div", tableNews(table))], figures), ...parts]
    : undefined;
}

/** @param {string} name */
function testPage(name) {
  const [test, met] = [comparison.tests.find(({ test }) => test === name), findings.byTest.get(name)];
  if (!test && !met) return undefined;
  const remark = !test && h("p.soft", "Its calls did not move, or only one side ran it.");
  const figures = test && { Calls: fromTo(sidesOf(test.calls)), ...operationFigures(test) };
  return [subject("Test", [h("h2", name), remark], figures), part("Findings first met here", met, findings.cards)];
}

const statementSection = section({
  title: "Statements",
  items: comparison.changes,
  words: ({ statement, tables, fingerprint, diff }) => [
    statement,
    tables,
    fingerprint,
    ...diff.map(({ edit, text }) => (edit === "removed" ? text : null)),
  ],
  filters: [
    { name: "kind", values: ({ kind }) => [kind], chips: KINDS },
    { name: "operation", values: ({ operation }) => [operation], chips: OPERATIONS },
    { name: "table", values: tablesOf },
  ],
  render: changeTable,
});

start({
  overview,
  sections: [
    findings.section,
    section({ title: "Tests", items: comparison.tests, words: ({ test }) => [test], render: testChangeTable }),
    statementSection,
    section({
      title: "Tables",
      items: tables,
      words: (it) => [it.table_name, ...it.added, ...it.removed],
      render: tableChangeTable,
    }),
    findings.ruleSection,
    schemaSection(comparison.schema_changes),
  ],
  details: new Map(
    Object.entries({
      finding: findings.findingPage,
      rule: findings.rulePage,
      test: testPage,
      table: tablePage,
      statement: statementPage,
    }),
  ),
});
