module.exports = require("../lib/run.js").finish;
