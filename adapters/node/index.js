/** @param {import("./index.d.ts").Options} options */
function configure(options) {
  // Through a global, since Jest and Vitest give each test file modules of its own.
  const tests = Reflect.get(globalThis, Symbol.for("query_audit"));
  if (!tests) {
    throw new Error("query_audit: the test runner has not loaded the adapter");
  }
  return tests.configure(options);
}

module.exports = { configure };
