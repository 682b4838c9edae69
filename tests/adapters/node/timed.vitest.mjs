import * as runner from "vitest";
import declare from "./timed.js";

declare(runner);
