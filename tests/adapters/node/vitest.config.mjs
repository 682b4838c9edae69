import queryAudit from "query-audit/vitest";

export default { plugins: [queryAudit()], test: { include: ["*.vitest.mjs"] } };
