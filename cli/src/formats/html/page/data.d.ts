// What `html/run.rs` and `html/comparison.rs` put into a page.

export type Severity = "error" | "warning" | "info";

export interface Finding {
  id: string;
  severity: Severity;
  rule: string;
  code: string | null;
  table_name: string | null;
  detail: string;
  fix: string;
  statement: string | null;
  parent_statement: string | null;
  fingerprint: string | null;
  /** In bytes of UTF-8. */
  span: { start: number; end: number } | null;
  origin: string | null;
  origins: Record<string, number>;
  first_test: string | null;
  test_count: number;
  occurrences: number;
  state: "open" | "acknowledged" | "suppressed" | "introduced" | "fixed";
  reason: string | null;
}

export interface RuleText {
  id: string;
  summary: string;
  explanation: string;
  bad: string;
  good: string;
}

export interface SchemaChange {
  statement: string;
  table_name: string | null;
  test: string | null;
  failed: boolean;
}

export interface Statement {
  fingerprint: string;
  statement: string;
  operation: string;
  tables: string;
  calls: number;
  errors: number;
  row_count: number | null;
  total_ms: number;
  mean_ms: number;
  p95_ms: number;
  max_ms: number;
}

export interface Share {
  fingerprint: string;
  calls: number;
  total_ms: number;
  row_count: number | null;
}

/** Its times are microseconds. */
export type Step = [lane: number, start: number, length: number, busy: number, calls: number];

export interface Timeline {
  statements: Share[];
  steps: Step[];
}

export interface Test {
  test: string;
  database_name: string;
  verdict: "clean" | "failed" | "incomplete";
  problem: string | null;
  calls: number;
  selects: number;
  inserts: number;
  updates: number;
  deletes: number;
  total_ms: number;
  timeline: Timeline;
}

export interface Run {
  group_by: string | null;
  findings: Finding[];
  statements: Statement[];
  tests: Test[];
  timeline: Timeline;
  test_findings: [test: string, id: string][];
  schema_changes: SchemaChange[];
  rules: RuleText[];
  notes: string[];
  stale: string[];
}

export interface Delta {
  baseline: number;
  candidate: number;
  delta: number;
}

export type Pair<T> = [baseline: T, candidate: T];

export interface DiffPart {
  edit: "same" | "removed" | "added";
  text: string;
}

export interface Change {
  kind: "new" | "removed" | "changed" | "persistent";
  fingerprint: string;
  statement: string;
  operation: string;
  tables: string;
  calls: Pair<number>;
  rate: Pair<number>;
  rows: Pair<number | null>;
  total: Pair<number>;
  mean: Pair<number | null>;
  p95: Pair<number | null>;
  reliable: boolean;
  diff: DiffPart[];
}

export interface Operations {
  selects: Delta;
  inserts: Delta;
  updates: Delta;
  deletes: Delta;
}

export interface TestChange extends Operations {
  test: string;
  calls: Delta;
}

export interface TableOperations extends Operations {
  table_name: string;
  presence: "new" | "removed" | "persistent";
  new_write_target: boolean;
}

export interface Headline {
  kind: string;
  severity: Severity;
  text: string;
  statement: string | null;
  evidence: { section: string; fingerprint?: string; id?: string; table_name?: string | null };
}

/** A headline, a finding's id, or both. */
export type Story = { headline: Headline | null; finding: string | null };

export interface Comparison {
  stories: Story[];
  findings: Finding[];
  changes: Change[];
  tests: TestChange[];
  table_time: { table_name: string; total_ms: Delta }[];
  table_operations: TableOperations[];
  column_drift: { table_name: string; added: string[]; removed: string[] }[];
  schema_changes: SchemaChange[];
  rules: RuleText[];
  notes: string[];
}
