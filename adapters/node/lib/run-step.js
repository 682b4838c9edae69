// Runs `start` or `finish` as a program, for a process that cannot wait for a promise.

const { STARTED, finish, start } = require("./run.js");
const { messageOf } = require("./settings.js");

const step = process.argv[2] === "start" ? start().then(() => console.log(process.env[STARTED])) : finish();
step.catch((error) => {
  console.error(`query_audit: ${messageOf(error)}`);
  process.exitCode = 1;
});
