import queryAudit from "query-audit/vitest";

export default { plugins: [queryAudit()] };
