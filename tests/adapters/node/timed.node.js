const { test, after } = require("node:test");

require("./timed.js")({ test, afterAll: after });
