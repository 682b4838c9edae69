// Findings, their rules and the schema's changes, which a run and a comparison both have.

/** @import { Finding, RuleText, SchemaChange } from "./data" */
/** @import { Child } from "./dom.js" */
import { h, keyStop, linkTo } from "./dom.js";
import { count, counted, indexBy, sum } from "./numbers.js";
import { menu, section } from "./section.js";
import { sqlBlock, sqlLine, withFault } from "./sql.js";
import { badge, copyButton, dataTable, figureColumn, pagedList, part, sentence, subject } from "./widgets.js";

const SEVERITIES = ["error", "warning", "info"];
const STATES = ["introduced", "fixed", "open", "acknowledged", "suppressed"];
const SQL_FIX = /^(CREATE|ALTER|DROP) /;

/** @param {Finding} finding */
export function isOpen({ state }) {
  return state === "open" || state === "introduced";
}

/** @param {Finding[]} findings */
export function worstOf(findings) {
  return SEVERITIES.find((severity) => findings.some((finding) => isOpen(finding) && finding.severity === severity));
}

/**
 * The group with the most errors first, then by warnings, then by info findings.
 * @param {Map<string, Finding[]>} groups
 */
export function worstFirst(groups) {
  const ranked = [...groups].map((group) => {
    const open = group[1].filter(isOpen);
    return { group, counts: SEVERITIES.map((severity) => sum(open, (it) => Number(it.severity === severity))) };
  });
  ranked.sort(({ counts: a }, { counts: b }) => b[0] - a[0] || b[1] - a[1] || b[2] - a[2]);
  return ranked.map(({ group }) => group);
}

/**
 * A badge for each severity that has open findings.
 * @param {Finding[]} [findings]
 */
export function severityBadges(findings = []) {
  const bySeverity = indexBy(findings.filter(isOpen), ({ severity }) => [severity]);
  const badges = SEVERITIES.map((severity) => {
    const number = bySeverity.get(severity)?.length;
    return number ? badge(severity, severity === "info" ? `${count(number)} info` : counted(number, severity)) : null;
  });
  return h("span.badges", badges);
}

/** @param {Finding} finding */
function whereabouts({ origin, first_test, test_count, occurrences, reason }) {
  const others = test_count > 1 && ` and ${counted(test_count - 1, "more test")}`;
  return h(
    "p.facts",
    origin && h("code", origin),
    first_test && h("span", linkTo("test", first_test), others),
    h("span", counted(occurrences, "occurrence")),
    reason && h("span", reason),
  );
}

/**
 * @param {Finding} finding
 * @param {object} [extras]
 * @param {Child} [extras.picture] Shown in place of the statements, unless they are wanted whole.
 * @param {Child} [extras.remark]
 * @param {"whole"} [extras.form]
 */
export function findingCard(finding, { picture, remark, form } = {}) {
  const { id, severity, state, rule, code, table_name, detail, statement, parent_statement, fix } = finding;
  const isSql = SQL_FIX.test(fix);
  return h(
    `article.card.finding.${isOpen(finding) ? severity : state}`,
    h(
      "header",
      state !== "open" && badge(state),
      badge(isOpen(finding) ? severity : "neutral", severity),
      linkTo("rule", rule, h("code", rule, code && `/${code}`)),
      table_name && h("span.aside", linkTo("table", table_name)),
    ),
    h("h3", keyStop(linkTo("finding", id, sentence(detail)))),
    whereabouts(finding),
    remark,
    picture,
    parent_statement && (!picture || form) && h("div.parent", h("span.soft", "after"), sqlLine(parent_statement)),
    statement && (!picture || form) && sqlBlock(withFault(statement, finding.span), form),
    state !== "fixed" && h("div.fix", h("b", "Fix"), isSql ? h("code", fix) : h("span", fix), isSql && copyButton(fix)),
  );
}

/** @param {RuleText} rule */
function ruleText({ explanation, bad, good }) {
  const inline = (/** @type {string} */ text) => text.split("`").map((run, at) => (at % 2 ? h("code.name", run) : run));
  const example = (/** @type {string} */ tone, /** @type {string} */ label, /** @type {string} */ sql) =>
    h("div", badge(tone, label), h("pre", sql));
  return h(
    "div.explanation",
    explanation.split(/\n\n|\n(?=- )/).map((paragraph) => h("p", inline(paragraph))),
    h("div.examples", example("error", "bad", bad), example("good", "good", good)),
  );
}

/**
 * Everything that a page shows of its findings.
 * @param {Finding[]} findings
 * @param {RuleText[]} rules
 * @param {object} extras
 * @param {Map<string, unknown>} extras.statements By fingerprint. What a trigger runs is not among them.
 * @param {(finding: Finding) => string[]} [extras.testsOf]
 * @param {(finding: Finding) => Child} [extras.pictureOf]
 * @param {string | null} [extras.groupBy]
 */
export function findingViews(findings, rules, extras) {
  const { testsOf = ({ first_test }) => (first_test ? [first_test] : []), statements, pictureOf, groupBy } = extras;
  const byId = new Map(findings.map((finding) => [finding.id, finding]));
  const byRule = indexBy(findings, ({ rule }) => [rule]);
  const texts = new Map(rules.map((rule) => [rule.id, rule]));
  /** @type {Record<string, (finding: Finding) => (string | null)[]>} */
  const keys = {
    rule: ({ rule }) => [rule],
    table: ({ table_name }) => [table_name],
    code: ({ rule, code }) => [code ? `${rule}/${code}` : rule],
    origin: ({ origins, origin }) => (Object.keys(origins).length > 1 ? Object.keys(origins) : [origin]),
    test: testsOf,
  };
  const card = (/** @type {Finding} */ finding) => findingCard(finding, { picture: pictureOf?.(finding) });
  const cards = (/** @type {Finding[]} */ items, first = 10) => pagedList(items, card, first);

  const grouped = (/** @type {Finding[]} */ items, /** @type {string} */ by) => {
    const groups = indexBy(items, (finding) => (keys[by](finding)[0] ? keys[by](finding) : [`(no ${by})`]));
    return pagedList(worstFirst(groups), ([name, members]) => {
      const group = h("details.group", h("summary.stop", h("span", name), severityBadges(members)));
      group.addEventListener("toggle", () => group.append(cards(members)), { once: true });
      return group;
    });
  };
  const grouping = (/** @type {string=} */ chosen) => chosen ?? groupBy ?? "none";
  /** @type {[string, string][]} */
  const groupings = Object.keys(keys).map((key) => [key, `Group by ${key}`]);
  const hasStates = findings.some(({ state }) => state !== "open");

  return {
    byId,
    byTable: indexBy(findings, keys.table),
    byTest: indexBy(findings, keys.test),
    byStatement: indexBy(findings, ({ statement }) => [statement]),
    card,
    cards,
    section: section({
      title: "Findings",
      items: findings,
      words: (it) => [
        it.rule,
        it.code,
        it.detail,
        it.statement,
        it.fix,
        it.table_name,
        it.id,
        ...keys.origin(it),
        ...testsOf(it),
      ],
      filters: [
        { name: "severity", values: ({ severity }) => [severity], chips: SEVERITIES },
        { name: "state", values: ({ state }) => [state], chips: hasStates ? STATES : [] },
        { name: "rule", values: keys.rule },
        { name: "table", values: keys.table },
      ],
      controls: ({ page, options }) =>
        menu({ page, options: { ...options, group: grouping(options.group) } }, "group", [
          ["none", "No groups"],
          ...groupings,
        ]),
      render: (items, first, route) => {
        const by = grouping(route?.options.group);
        return route && Object.hasOwn(keys, by) ? grouped(items, by) : cards(items, Math.ceil(first / 2));
      },
    }),
    ruleSection: section({
      title: "Rules",
      items: worstFirst(byRule),
      words: ([id]) => [id, texts.get(id)?.summary ?? null],
      render: (items, first) =>
        dataTable(
          items,
          [
            {
              title: "Rule",
              role: "wide",
              cell: ([id]) => [keyStop(linkTo("rule", id, h("code", id))), h("div.soft", texts.get(id)?.summary)],
            },
            { title: "Open", role: "minor", cell: ([, members]) => severityBadges(members) },
            figureColumn("Findings", ([, members]) => members.length),
          ],
          first,
        ),
    }),
    rulePage: (/** @type {string} */ id) => {
      const [members, text] = [byRule.get(id), texts.get(id)];
      return (
        members && [
          subject("Rule", [h("h2", id), h("p.lead", text?.summary), text && ruleText(text)]),
          part("Findings", members, cards),
        ]
      );
    },
    findingPage: (/** @type {string} */ id) => {
      const finding = byId.get(id);
      if (!finding) return undefined;
      const text = texts.get(finding.rule);
      const { fingerprint } = finding;
      return [
        findingCard(finding, { picture: pictureOf?.(finding), form: "whole" }),
        h(
          "p.facts",
          h("span", "id ", h("code", id)),
          fingerprint && statements.has(fingerprint) && linkTo("statement", fingerprint, "The statement's figures"),
        ),
        part("Origins", Object.entries(finding.origins), (origins) =>
          dataTable(origins, [
            { title: "Origin", role: "wide", cell: ([origin]) => h("code", origin) },
            figureColumn("Occurrences", ([, occurrences]) => occurrences),
          ]),
        ),
        part("Tests", testsOf(finding), (tests) =>
          dataTable(tests, [{ title: "Test", cell: (test) => keyStop(linkTo("test", test)) }], 10),
        ),
        text && h("section", h("h2", "Why it matters"), h("div.card", h("p.lead", text.summary), ruleText(text))),
      ];
    },
  };
}

/**
 * @param {SchemaChange[]} changes
 * @param {number} [first]
 */
export function schemaTable(changes, first) {
  return dataTable(
    changes,
    [
      {
        title: "Statement",
        role: "wide",
        cell: ({ statement, failed }) => [failed && badge("failed"), sqlBlock(statement)],
      },
      { title: "Table", role: "minor", cell: ({ table_name }) => table_name && keyStop(linkTo("table", table_name)) },
    ],
    first,
  );
}

/** @param {SchemaChange[]} changes */
export function schemaSection(changes) {
  return section({
    title: "Schema",
    items: changes,
    words: ({ statement, table_name, test }) => [statement, table_name, test],
    filters: [{ name: "table", values: ({ table_name }) => [table_name] }],
    render: schemaTable,
  });
}
