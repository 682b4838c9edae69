import { createRequire } from "node:module";
// @ts-expect-error: it is the application's dependency.
import { TestRunner } from "vitest";

/** @type {typeof import("../lib/tests.js")} */
const tests = createRequire(import.meta.url)("../lib/tests.js");

/** @param {any} task @returns {string[]} */
function names(task) {
  return task ? [...names(task.suite), task.name] : [];
}

export default class extends TestRunner {
  /** Vitest calls it in place of the test's function, between its hooks. @param {any} task */
  runTask(task) {
    const run = TestRunner.getTestFn(task);
    return tests.isOn ? tests.runTest(task, task.file.filepath, names(task), run) : run();
  }
}
