const runner = require("@jest/globals");

require("./scenarios.js")({
  ...runner,
  withDone: runner.test,
  together: (tests) =>
    runner.describe("together", () => {
      for (const [name, body] of Object.entries(tests)) runner.test.concurrent(name, body);
    }),
});
