import { createRequire } from "node:module";
// @ts-expect-error: it is the application's dependency.
import { aroundEach } from "vitest";

// Vite would take the adapter's CommonJS for modules to transform.
const require = createRequire(import.meta.url);
/** @type {typeof import("../lib/tests.js")} */
const tests = require("../lib/tests.js");

if (tests.isOn) {
  require("../lib/drivers.js").hookDrivers(require("../lib/settings.js").requireOwn, tests.tagged);
  aroundEach((/** @type {() => Promise<void>} */ run, /** @type {any} */ { task }) => tests.runHook(task, run));
}
