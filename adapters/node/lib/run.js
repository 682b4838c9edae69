// The start and the end of a run, in the runner's main process.

const { randomUUID } = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");
const { Server } = require("./server.js");
const { AuditError, messageOf, settings } = require("./settings.js");

const SWITCHED_OFF = "the Node adapter was switched off, so nothing was audited";
const NEEDS =
  "The server needs query_audit, which its images, `query-audit install` and `query-audit run` provide. " +
  "The account must be an administrator, or have the role query_audit_admin.";

/** Holds the run's `started_at`, for the runner's workers and for `finish`. */
const STARTED = "QUERY_AUDIT_STARTED";

async function start() {
  // A run that breaks must leave no old file to be taken for its own.
  if (fs.statSync(settings.runFile(), { throwIfNoEntry: false })?.isFile()) {
    fs.rmSync(settings.runFile());
  }
  if (!settings.isOn() && !settings.mayBeOff()) {
    throw new AuditError(`${SWITCHED_OFF}, and CI is set: QUERY_AUDIT_ALLOW_OFF_IN_CI=true allows that`);
  }
  process.env[STARTED] = settings.isOn() ? await join() : "off";
}

async function join() {
  const config = settings.file("config", "query_audit.toml");
  const baseline = settings.file("baseline", "query_audit.baseline.json");
  const server = new Server();
  try {
    const startedAt = await server.join(settings.outerRun() || `node ${randomUUID().slice(-12)}`).catch((error) => {
      throw new AuditError(`cannot start a run on ${server.address}: ${messageOf(error)}\n${NEEDS}`);
    });
    if (!settings.outerRun()) {
      // An empty text removes what an earlier run left.
      await server.load(config, "configure_in", "*");
      await server.load(baseline, "set_baseline");
    }
    return startedAt;
  } finally {
    await server.close();
  }
}

/** @param {string} problem */
function incomplete(problem, more = {}) {
  const json = JSON.stringify({ format: 1, verdict: "incomplete", problem, ...more });
  return { json, report: `incomplete: ${problem}`, fails: true };
}

async function outcome() {
  if (!settings.isOn()) {
    return { ...incomplete(SWITCHED_OFF, { switched_off: "Node" }), report: `WARNING: ${SWITCHED_OFF}`, fails: false };
  }
  const server = new Server();
  try {
    // In this order, no moment is left in which the run could change unseen.
    const [report, json] = [await server.call("run_report"), await server.runFile()];
    const run = JSON.parse(json);
    return run.started_at === process.env[STARTED]
      ? { json, report, fails: run.verdict !== "clean" && run.fail_on !== "never" }
      : incomplete(`another client started the run "${run.run}" meanwhile`);
  } catch (error) {
    return incomplete(`cannot read the run: ${messageOf(error)}`);
  } finally {
    await server.close();
  }
}

/** Fails the process for what failed no test, such as a migration or a run with no call. */
async function finish() {
  // Vitest calls it even after a start that failed.
  if (!process.env[STARTED]) return;
  const { json, report, fails } = await outcome();
  const [file, isOurs] = [settings.runFile(), !settings.outerRun() || !settings.isOn()];
  process.stderr.write(`\n==== query_audit ====\n${isOurs ? `${report.trimEnd()}\n` : ""}run file: ${file}\n`);
  const fail = () =>
    process.on("exit", (status) => {
      process.exitCode = status || process.exitCode || 1;
    });
  if (fails && isOurs) fail();
  try {
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, json);
  } catch (error) {
    process.stderr.write(`error: cannot write the run file: ${messageOf(error)}\n`);
    fail();
  }
}

module.exports = { STARTED, finish, start };
