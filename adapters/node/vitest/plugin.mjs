import { fileURLToPath } from "node:url";

/** @param {string} name */
const beside = (name) => fileURLToPath(new URL(name, import.meta.url));

export default function queryAudit() {
  return {
    name: "query-audit",
    // They are added after the project's own, so its global set-up may start the server and set QUERY_AUDIT_URL.
    config: () => ({
      test: { globalSetup: [beside("run.mjs")], setupFiles: [beside("setup.mjs")], runner: beside("runner.mjs") },
    }),
  };
}
