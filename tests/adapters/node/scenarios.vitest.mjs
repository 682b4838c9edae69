import { promisify } from "node:util";
import * as runner from "vitest";
import declare from "./scenarios.js";

declare({
  ...runner,
  withDone: (name, body) => runner.test(name, () => promisify(body)()),
  together: (tests) =>
    runner.describe.concurrent("together", () => {
      for (const [name, body] of Object.entries(tests)) runner.test(name, body);
    }),
});
