/** As `[[suppress]]`: every pattern that is given must match. */
export interface Suppression {
  rule?: string;
  code?: string;
  table?: string;
  column?: string;
  origin?: string;
  fingerprint?: string;
  reason: string;
}

export interface Options {
  maxCalls?: number;
  maxSelects?: number;
  maxInserts?: number;
  maxUpdates?: number;
  maxDeletes?: number;
  suppress?: Suppression | Suppression[];
  /** Findings are reported, and do not fail the test. */
  reportOnly?: boolean;
  /** Only these rules fail the test. */
  failOnly?: string[];
  failOn?: "error" | "warning" | "never";
  /** A file of TOML. */
  policy?: string;
  /** As `[rules]`. */
  rules?: Record<string, Record<string, string | number>>;
}

/** Lays the options over `query_audit.toml` for one test. Call it in the test, or in a `beforeEach`. */
export function configure(options: Options): Promise<void>;
