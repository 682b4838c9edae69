// A run's data, and the ways from one part of it to another.

/** @import { Finding, Run, Share, Statement, Test } from "./data" */
/** @import { Legend } from "./timeline.js" */
import { embeddedData } from "./dom.js";
import { findingViews, worstOf } from "./findings.js";
import { indexBy, mostFirst, sum } from "./numbers.js";
import { tablesOf } from "./sql.js";
import { lanes } from "./timeline.js";

/** @type {Run} */
export const run = embeddedData();

export const statementById = new Map(run.statements.map((statement) => [statement.fingerprint, statement]));
/** A name that was begun twice is two tests. */
export const testsByName = indexBy(run.tests, ({ test }) => [test]);

/** @typedef {{test: Test, share: Share}} Use */
export const usesByStatement = indexBy(
  run.tests.flatMap((test) => test.timeline.statements.map((share) => ({ test, share }))),
  ({ share }) => [share.fingerprint],
);

const testsByFinding = indexBy(run.test_findings, ([, id]) => [id]);

export const findings = findingViews(run.findings, run.rules, {
  statements: statementById,
  testsOf: ({ id, first_test }) => {
    const tests = testsByFinding.get(id)?.map(([test]) => test) ?? (first_test ? [first_test] : []);
    return [...new Set(tests)];
  },
  pictureOf: loopPicture,
  groupBy: run.group_by,
});

/** @typedef {{name: string, statements: Statement[], calls: number, total_ms: number}} Table */
const statementsByTable = indexBy(run.statements, tablesOf);
const tableNames = new Set([...statementsByTable.keys(), ...findings.byTable.keys()]);

/** @type {Table[]} */
export const tables = mostFirst(
  [...tableNames].map((name) => {
    const statements = statementsByTable.get(name) ?? [];
    return {
      name,
      statements,
      calls: sum(statements, (it) => it.calls),
      total_ms: sum(statements, (it) => it.total_ms),
    };
  }),
  (table) => table.total_ms,
);

/**
 * Colours the statements that have an error or a warning among `met`.
 * @param {Finding[]} [met]
 * @returns {Legend}
 */
export function legendOf(met = []) {
  const byText = indexBy(met, ({ statement, severity }) => (severity === "info" ? [] : [statement]));
  const statement = (/** @type {Share} */ { fingerprint }) => statementById.get(fingerprint)?.statement ?? fingerprint;
  return { statement, tone: (share) => worstOf(byText.get(statement(share)) ?? []) };
}

/**
 * A loop and its parent, in the test where the loop is longest.
 * @param {Finding} finding
 */
function loopPicture(finding) {
  if (!finding.parent_statement || !finding.fingerprint) return null;
  const met = new Set(testsByFinding.get(finding.id)?.map(([test]) => test));
  const uses = usesByStatement.get(finding.fingerprint)?.filter(({ test }) => met.has(test.test)) ?? [];
  const legend = legendOf([finding]);
  const only = (/** @type {Share} */ share) =>
    [finding.parent_statement, finding.statement].includes(legend.statement(share));
  const timelines = [...mostFirst(uses, ({ share }) => share.calls).map(({ test }) => test.timeline), run.timeline];
  const timeline = timelines.find(({ statements }) => statements.filter(only).length === 2);
  return timeline && lanes(timeline, legend, { only }).element;
}
