const runner = require("node:test");

require("./scenarios.js")({
  ...runner,
  afterAll: runner.after,
  withDone: (name, body) => runner.test(name, (_, done) => body(done)),
  together: (tests) =>
    runner.describe("together", { concurrency: true }, () => {
      for (const [name, body] of Object.entries(tests)) runner.test(name, body);
    }),
});
