// Jest's Node environment, with each test marked.

const { createRequire } = require("node:module");
const { isGeneratorFunction } = require("node:util").types;
const { requireOwn } = require("../lib/settings.js");
const tests = require("../lib/tests.js");

// Jest's own dependency, which a strict package manager hides from the application.
const requireFromJest = createRequire(requireOwn.resolve("jest"));
const { TestEnvironment } = createRequire(requireFromJest.resolve("@jest/core"))("jest-environment-node");

/** @param {any} group @param {string} file @param {string[]} names */
function audit(group, file, names) {
  // Only Jest can drive a generator.
  const isPlain = (/** @type {any} */ each) => typeof each.fn === "function" && !isGeneratorFunction(each.fn);
  for (const hook of group.hooks.filter(isPlain)) {
    hook.fn = tests.wrap(hook.fn, 0, (self, run) => tests.runHook(hook.type === "beforeEach" ? self : undefined, run));
  }
  for (const child of group.children) {
    if (child.type === "describeBlock") {
      audit(child, file, [...names, child.name]);
    } else if (isPlain(child)) {
      child.fn = tests.wrap(child.fn, 0, (self, run) =>
        tests.runTest(self ?? child, file, [...names, child.name], run),
      );
    }
  }
}

module.exports = class extends TestEnvironment {
  /** @param {unknown} config @param {{ testPath: string }} context */
  constructor(config, context) {
    super(config, context);
    this.testPath = context.testPath;
    this.global[Symbol.for("query_audit")] = tests;
  }

  /** @param {{ name: string }} event @param {{ rootDescribeBlock: unknown }} state */
  handleTestEvent(event, state) {
    if (event.name === "run_start" && tests.isOn) audit(state.rootDescribeBlock, this.testPath, []);
  }
};
