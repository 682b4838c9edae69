module.exports = require("../lib/run.js").start;
