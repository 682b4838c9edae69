// For node:test: `node --require query-audit/node-test --test`. The main process and every test file's load it.

const { createHook } = require("node:async_hooks");
const { spawnSync } = require("node:child_process");
const { hookDrivers } = require("./lib/drivers.js");
const { STARTED } = require("./lib/run.js");
const { requireOwn, settings } = require("./lib/settings.js");
const tests = require("./lib/tests.js");

/** A process that a test forks inherits this file, and its statements are that test's. */
const IN_TEST_PROCESS = "QUERY_AUDIT_IN_TEST_PROCESS";

/** @param {"start" | "finish"} name */
function step(name) {
  const program = [require.resolve("./lib/run-step.js"), name];
  const env = { ...process.env, NODE_OPTIONS: "" };
  return spawnSync(process.execPath, program, { env, cwd: settings.root, encoding: "utf8", stdio: [0, "pipe", 2] });
}

function ownTheRun() {
  if (process.env.NODE_TEST_CONTEXT) {
    throw new Error("query_audit: load query-audit/node-test with --require, which the main process runs too");
  }
  const { status, stdout } = step("start");
  if (status !== 0) process.exit(1);
  process.env[STARTED] = stdout.trim();
  process.on("exit", () => {
    if (step("finish").status !== 0) process.exitCode ||= 1;
  });
}

/** @param {any} test @returns {string[]} */
function names(test) {
  return test.parent ? [...names(test.parent), test.name] : [];
}

/** @param {any} resource @param {Function} fn */
function audited(resource, fn) {
  switch (resource.constructor.name) {
    case "Test":
      return tests.wrap(fn, 1, async (context, run) =>
        resource.skipped || !resource.parent
          ? run()
          : tests.runTest(context, resource.loc?.file ?? process.argv[1], names(resource), run),
      );
    case "TestHook":
      return tests.wrap(fn, 1, (context, run) =>
        tests.runHook(resource.hookType === "beforeEach" ? context : undefined, run),
      );
    default:
      return fn;
  }
}

/**
 * node:test has no hook around a test's own function, and `import test from "node:test"` cannot be replaced. But
 * each test and hook is an async resource, which is announced before it is given its function.
 */
function watchTests() {
  /** @type {import("node:async_hooks").HookCallbacks["init"]} */
  const init = (_id, type, _trigger, resource) => {
    if (type !== "Test") return;
    /** @type {Function} */
    let wrapped;
    const set = (/** @type {Function} */ fn) => {
      wrapped = audited(resource, fn);
    };
    Object.defineProperty(resource, "fn", { get: () => wrapped, set, configurable: true });
  };
  createHook({ init }).enable();
}

if (!process.env[STARTED]) ownTheRun();
if (tests.isOn && !process.env[IN_TEST_PROCESS]) {
  if (!process.execArgv.includes("--test")) process.env[IN_TEST_PROCESS] = "1";
  hookDrivers(requireOwn, tests.tagged);
  watchTests();
}
