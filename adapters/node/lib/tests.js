// Marks the tests of one process, and knows which of them is sending a statement.

const { AsyncLocalStorage } = require("node:async_hooks");
const { randomUUID } = require("node:crypto");
const { layers } = require("./options.js");
const { origin, relative, tag } = require("./origin.js");
const { STARTED } = require("./run.js");
const { Server } = require("./server.js");
const { AuditError, messageOf, settings } = require("./settings.js");

const MARK = "/*query_audit:1,";
/** The server takes 4,096 bytes. */
const LONGEST_NAME = 1000;

/** @typedef {import("./settings.js").Source} Source */
/** @typedef {{ id: string, server: InstanceType<typeof Server> }} Worker It runs one test after another. */
/**
 * A test or a hook, while it runs. A server that it starts stays in its scope for longer than that.
 * @typedef {object} Scope
 * @property {boolean} isRunning
 * @property {string} worker
 * @property {(layers: Source[]) => Promise<void>} [configure]
 * @property {Scope} [parent] The test that this is a subtest of.
 */

const isOn = settings.isOn();
const databases = settings.databases();
const newId = () => randomUUID().slice(-12);
/** No test is ever open under this name, so what it sends is outside tests. */
const NO_TEST = newId();

/** @type {AsyncLocalStorage<Scope>} */
const scopes = new AsyncLocalStorage();
/** @type {Set<Scope>} */
const openTests = new Set();
/** @type {Worker[]} */
const idleWorkers = [];
/** What each coming test's `beforeEach` hooks have configured. @type {WeakMap<object, Source[]>} */
const prepared = new WeakMap();

/** A request to a server in this process has lost its test's scope. With one test open, it is that test's. */
function currentScope() {
  const own = scopes.getStore();
  if (own?.isRunning) return own;
  const innermost = [...openTests].filter((test) => ![...openTests].some((other) => other.parent === test));
  return innermost.length === 1 ? innermost[0] : undefined;
}

/** @param {string} sql */
function tagged(sql) {
  if (sql.startsWith(MARK) || sql.startsWith("SELECT query_audit.")) return sql;
  // Among concurrent tests, a statement of no known scope names no worker: the server will not guess.
  const worker = currentScope()?.worker ?? (openTests.size ? undefined : NO_TEST);
  const tags = [origin(), worker ? tag("test", `worker:${worker}`) : ""].filter(Boolean);
  return `${MARK}${tags.join() || tag("function", "unknown")}*/ ${sql}`;
}

/** @param {import("../index.d.ts").Options} options */
function configure(options) {
  if (!isOn) return Promise.resolve();
  const scope = currentScope();
  if (!scope?.configure) throw new AuditError("call configure() in a test, or in a beforeEach");
  return scope.configure(layers(options));
}

/**
 * Runs a hook, whose statements are in no test.
 * @param {object | undefined} test What stands for the coming test, if the hook is a `beforeEach`.
 * @param {() => unknown} run
 */
async function runHook(test, run) {
  /** @type {Scope} */
  const scope = { isRunning: true, worker: NO_TEST };
  if (test) scope.configure = async (more) => void prepared.set(test, [...(prepared.get(test) ?? []), ...more]);
  try {
    return await scopes.run(scope, run);
  } finally {
    scope.isRunning = false;
  }
}

/**
 * Runs a test, and fails it unless it is clean.
 * @param {object} test As for `runHook`.
 * @param {string} file
 * @param {string[]} names Those of its groups, and its own.
 * @param {() => unknown} run
 */
async function runTest(test, file, names, run) {
  if (!process.env[STARTED]) throw new AuditError("the runner's main process has not started the run");
  const worker = idleWorkers.pop() ?? { id: newId(), server: new Server() };
  /** @param {string} name @param {string[]} values */
  const call = (name, ...values) =>
    worker.server.call(name, databases, ...values).catch((error) => {
      throw new AuditError(messageOf(error));
    });
  await call("begin_worker_test_in", worker.id, [relative(file), ...names].join(" > ").slice(0, LONGEST_NAME));

  let configured = Promise.resolve();
  /** @param {Source[]} more */
  const configure = (more) => {
    for (const layer of more) {
      configured = configured.then(() => worker.server.load(layer, "configure_test_in", databases));
    }
    // The test need not await it: it is awaited below.
    configured.catch(() => {});
    return configured;
  };
  const parent = scopes.getStore();
  /** @type {Scope} */
  const scope = { isRunning: true, worker: worker.id, configure, parent };
  // Vitest has one scope around a test and all its hooks, which must give way meanwhile.
  const hooks = parent?.isRunning && parent.worker === NO_TEST ? parent : undefined;
  const end = async () => {
    scope.isRunning = false;
    if (hooks) hooks.isRunning = true;
    openTests.delete(scope);
    await configured.catch(() => {});
    const result = JSON.parse(await call("end_test_in"));
    idleWorkers.push(worker);
    return result;
  };

  openTests.add(scope);
  if (hooks) hooks.isRunning = false;
  try {
    await configure(prepared.get(test) ?? []);
    prepared.delete(test);
    await scopes.run(scope, run);
    await configured;
  } catch (error) {
    // The test's own failure says more. Its findings are in the summary.
    await end().catch(() => {});
    throw error;
  }
  const { verdict, report } = await end();
  if (verdict !== "clean") throw new AuditError(`\n${report}`);
}

/**
 * Wraps a test or a hook, which may end by calling `done` in place of returning a promise.
 * @param {Function} fn
 * @param {number} arity The number of its parameters without `done`.
 * @param {(self: any, run: () => unknown) => Promise<unknown>} around
 */
function wrap(fn, arity, around) {
  /** @this {unknown} @param {unknown[]} given */
  return function (...given) {
    const values = given.slice(0, arity);
    const withDone = () =>
      new Promise((resolve, reject) => {
        fn.call(this, ...values, (/** @type {unknown} */ error) => (error ? reject(error) : resolve(undefined)));
      });
    return around(this, fn.length > arity ? withDone : () => fn.apply(this, values));
  };
}

const tests = { configure, isOn, runHook, runTest, tagged, wrap };
Reflect.set(globalThis, Symbol.for("query_audit"), tests);

module.exports = tests;
