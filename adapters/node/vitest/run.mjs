import { createRequire } from "node:module";

const { start, finish } = createRequire(import.meta.url)("../lib/run.js");

export { finish as teardown, start as setup };
