// The report of a run.

/** @import { Statement, Test } from "./data" */
/** @import { Table, Use } from "./run_index.js" */
import { start } from "./app.js";
import { address, h, keyStop, link, linkTo } from "./dom.js";
import { isOpen, schemaSection, schemaTable, severityBadges, worstFirst, worstOf } from "./findings.js";
import { count, counted, duration, indexBy, largest, mostFirst, sum } from "./numbers.js";
import { findings, legendOf, run, statementById, tables, testsByName, usesByStatement } from "./run_index.js";
import { section } from "./section.js";
import { OPERATIONS, sqlBlock, sqlLine, tablesOf } from "./sql.js";
import { strip, timelinePanel } from "./timeline.js";
import {
  badge,
  bar,
  bars,
  copyButton,
  dataTable,
  figureColumn,
  notesPanel,
  nothing,
  pagedList,
  panel,
  part,
  subject,
  twoColumns,
} from "./widgets.js";

const OVERVIEW_ROWS = 6;

/** @param {Statement} statement */
function statementCell({ fingerprint, statement }) {
  const badges = severityBadges(findings.byStatement.get(statement));
  return [keyStop(linkTo("statement", fingerprint, sqlLine(statement))), badges];
}

/**
 * @param {Statement[]} statements
 * @param {number} [first]
 */
function statementTable(statements, first) {
  return dataTable(
    statements,
    [
      { title: "Statement", role: "wide", cell: statementCell },
      figureColumn("Calls", (it) => it.calls),
      figureColumn("Rows", (it) => it.row_count, count, "minor"),
      figureColumn("Mean", (it) => it.mean_ms, duration, "minor"),
      figureColumn("p95", (it) => it.p95_ms, duration, "minor"),
      figureColumn("Total", (it) => it.total_ms, duration),
    ],
    first,
  );
}

/**
 * @param {Test[]} tests
 * @param {number} [first]
 */
function testTable(tests, first) {
  const name = (/** @type {Test} */ { test, verdict }) => [
    keyStop(linkTo("test", test)),
    verdict === "incomplete" && badge(verdict),
    severityBadges(findings.byTest.get(test)),
  ];
  return dataTable(
    tests,
    [
      { title: "Test", role: "wide", cell: name },
      {
        title: "Calls in order",
        role: "minor",
        cell: (it) => strip(it.timeline, legendOf(findings.byTest.get(it.test))),
      },
      figureColumn("Calls", (it) => it.calls),
      figureColumn("Writes", (it) => it.inserts + it.updates + it.deletes, count, "minor"),
      figureColumn("Time", (it) => it.total_ms, duration),
    ],
    first,
  );
}

/**
 * @param {Table[]} items
 * @param {number} [first]
 */
function tableTable(items, first) {
  const most = largest(items, (table) => table.total_ms);
  const calls = (/** @type {string} */ operation) => (/** @type {Table} */ table) =>
    sum(table.statements, (it) => (it.operation === operation ? it.calls : 0));
  return dataTable(
    items,
    [
      {
        title: "Table",
        role: "wide",
        cell: ({ name }) => [keyStop(linkTo("table", name)), severityBadges(findings.byTable.get(name))],
      },
      ...["Select", "Insert", "Update", "Delete"].map((title) =>
        figureColumn(title, calls(title.toLowerCase()), count, "minor"),
      ),
      figureColumn("Time", (table) => table.total_ms, duration),
      { title: "", cell: (table) => bar(table.total_ms, most) },
    ],
    first,
  );
}

/** @param {Use[]} uses */
function useTable(uses) {
  const byTest = [...indexBy(uses, ({ test }) => [test.test])].map(([name, own]) => ({
    name,
    calls: sum(own, ({ share }) => share.calls),
    total_ms: sum(own, ({ share }) => share.total_ms),
  }));
  return dataTable(
    mostFirst(byTest, (it) => it.calls),
    [
      { title: "Test", role: "wide", cell: ({ name }) => keyStop(linkTo("test", name)) },
      figureColumn("Calls", (it) => it.calls),
      figureColumn("Time", (it) => it.total_ms, duration),
    ],
    10,
  );
}

const open = run.findings.filter(isOpen);
const costliest = mostFirst(run.statements, (statement) => statement.total_ms);
const busiest = mostFirst(run.tests, (test) => test.calls);

function indexPanel() {
  const asking = open.filter(({ fix, severity }) => severity !== "info" && fix.startsWith("CREATE "));
  const indexes = [...new Set(asking.map(({ fix }) => fix))];
  if (asking.length < 2) return null;
  const title = `Indexes that would fix ${counted(asking.length, "finding")}`;
  return h(
    "section.card",
    h("header", h("h2", title), copyButton(indexes.join("\n"))),
    pagedList(indexes, (index) => sqlBlock(index), 3),
  );
}

function overview() {
  const serious = open.filter(({ severity }) => severity !== "info");
  const byRule = worstFirst(indexBy(open, ({ rule }) => [rule]));
  const top = (
    /** @type {string} */ title,
    /** @type {string} */ kind,
    /** @type {Parameters<typeof bars>[1]} */ rows,
  ) => rows.length > 0 && panel(title, bars(kind, rows.slice(0, OVERVIEW_ROWS)), address(`${kind}s`));
  const main = [
    ...serious.slice(0, OVERVIEW_ROWS).map(findings.card),
    serious.length === 0 && nothing("No open errors or warnings."),
    open.length > Math.min(serious.length, OVERVIEW_ROWS) &&
      h("p.onward", link(address("findings"), `All ${counted(run.findings.length, "finding")}`)),
    timelinePanel(run.timeline, legendOf(open)),
    costliest.length > 0 &&
      h("section", h("h2", "Where the time goes"), statementTable(costliest.slice(0, OVERVIEW_ROWS))),
  ];
  const aside = [
    top(
      "Database time by table",
      "table",
      tables.map(({ name, total_ms }) => ({ name, value: total_ms, label: duration(total_ms) })),
    ),
    top(
      "Calls by test",
      "test",
      busiest.slice(0, OVERVIEW_ROWS).map(({ test, calls }) => ({ name: test, value: calls, label: count(calls) })),
    ),
    top(
      "Findings by rule",
      "rule",
      byRule.map(([name, own]) => ({ name, value: own.length, label: count(own.length), tone: worstOf(own) })),
    ),
    indexPanel(),
    notesPanel(run.notes),
    run.stale.length > 0 &&
      panel(
        "In the baseline, but not in this run",
        pagedList(run.stale, (text) => h("p", sqlLine(text)), 3),
      ),
  ];
  return [twoColumns(main, aside)];
}

/** @param {string} name */
function testPage(name) {
  const met = findings.byTest.get(name);
  const one = (/** @type {Test} */ test) => {
    const facts = h(
      "p.facts",
      badge(test.verdict),
      h("span", "database ", h("code", test.database_name)),
      test.problem && h("span", test.problem),
    );
    const figures = {
      Calls: count(test.calls),
      Selects: count(test.selects),
      Inserts: count(test.inserts),
      Updates: count(test.updates),
      Deletes: count(test.deletes),
      "Database time": duration(test.total_ms),
    };
    return h("div", subject("Test", [h("h2", name), facts], figures), timelinePanel(test.timeline, legendOf(met)));
  };
  const tests = testsByName.get(name);
  return tests && [pagedList(tests, one, 3), part("Findings", met, findings.cards)];
}

/** @param {string} name */
function tablePage(name) {
  const ddl = run.schema_changes.filter(({ table_name }) => table_name === name);
  const table = tables.find((it) => it.name === name);
  if (!table && ddl.length === 0) return undefined;
  const { statements = [], calls = 0, total_ms = 0 } = table ?? {};
  const uses = statements.flatMap(({ fingerprint }) => usesByStatement.get(fingerprint) ?? []);
  return [
    subject("Table", h("h2", name), {
      Statements: count(statements.length),
      Calls: count(calls),
      "Database time": duration(total_ms),
    }),
    part("Findings", findings.byTable.get(name), (own) => findings.cards(own, 4)),
    part(
      "Statements",
      mostFirst(statements, (it) => it.total_ms),
      (own) => statementTable(own, 10),
    ),
    uses.length > 0 && h("section", h("h2", "Tests"), useTable(uses)),
    part("Schema changes", ddl, schemaTable),
  ];
}

/** @param {string} id */
function statementPage(id) {
  const it = statementById.get(id);
  if (!it) return undefined;
  const facts = h(
    "p.facts",
    tablesOf(it).map((table) => linkTo("table", table)),
    h("span", "fingerprint ", h("code", id)),
    copyButton(it.statement),
  );
  return [
    subject("Statement", [sqlBlock(it.statement, "whole"), facts], {
      Calls: count(it.calls),
      Errors: count(it.errors),
      Rows: count(it.row_count),
      Mean: duration(it.mean_ms),
      p95: duration(it.p95_ms),
      Slowest: duration(it.max_ms),
      Total: duration(it.total_ms),
    }),
    part("Findings", findings.byStatement.get(it.statement), findings.cards),
    part("Tests", usesByStatement.get(id), useTable),
  ];
}

const testSection = section({
  title: "Tests",
  items: busiest,
  words: ({ test }) => [test],
  filters: [{ name: "verdict", values: ({ verdict }) => [verdict], chips: ["failed", "incomplete", "clean"] }],
  render: testTable,
});

const statementSection = section({
  title: "Statements",
  items: costliest,
  words: ({ statement, tables, fingerprint }) => [statement, tables, fingerprint],
  filters: [
    { name: "operation", values: ({ operation }) => [operation], chips: OPERATIONS },
    { name: "table", values: tablesOf },
  ],
  render: statementTable,
});

start({
  overview,
  sections: [
    findings.section,
    testSection,
    statementSection,
    section({ title: "Tables", items: tables, words: ({ name }) => [name], render: tableTable }),
    findings.ruleSection,
    schemaSection(run.schema_changes),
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
