// Runs in a test file's sandbox, which has drivers of its own.

const { createRequire } = require("node:module");
const path = require("node:path");
const { hookDrivers } = require("../lib/drivers.js");

const tests = Reflect.get(globalThis, Symbol.for("query_audit"));
if (!tests) {
  throw new Error("query_audit: the testEnvironment must be, or extend, query-audit/jest/environment");
}
if (tests.isOn) hookDrivers(createRequire(path.resolve("package.json")), tests.tagged);
