// Each setting comes from QUERY_AUDIT_NAME in the environment, or from "queryAudit" in package.json.

const fs = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");

const TRUE = /^(true|1|on|yes)$/i;
const FALSE = /^(false|0|off|no)$/i;

/** Taken now, since a test may change it. */
const root = process.cwd();
const manifest = path.join(root, "package.json");

/** Loads the application's own copy of a package, which a linked adapter would not find. */
const requireOwn = createRequire(manifest);

/** @type {Record<string, unknown>} */
const inManifest = (fs.existsSync(manifest) && requireOwn(manifest).queryAudit) || {};

/** Why the adapter cannot do its job, or a test's report. The message says it all, so there is no stack. */
class AuditError extends Error {
  /** @param {string} message */
  constructor(message) {
    super(message);
    this.name = "query_audit";
    this.stack = `${this.name}: ${message}`;
  }
}

/** @param {unknown} error */
function messageOf(error) {
  const { message, code } = /** @type {NodeJS.ErrnoException} */ (error);
  return message || code || String(error);
}

/** @param {string} name */
function snakeCase(name) {
  return name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
}

/** @param {string} name */
function text(name) {
  return (process.env[`QUERY_AUDIT_${snakeCase(name).toUpperCase()}`] || String(inManifest[name] ?? "")).trim();
}

/** @param {string} name @param {boolean} usual */
function truth(name, usual) {
  const given = text(name) || String(usual);
  if (!TRUE.test(given) && !FALSE.test(given)) {
    throw new AuditError(`${name} must be true or false, not "${given}"`);
  }
  return TRUE.test(given);
}

/** @typedef {{ name: string, text: string }} Source A text for the server, and what to call it if that refuses it. */

/** @param {string} name @returns {Source} */
function read(name) {
  try {
    return { name, text: new TextDecoder("utf-8", { fatal: true }).decode(fs.readFileSync(path.resolve(root, name))) };
  } catch (error) {
    throw new AuditError(`cannot read ${name}: ${messageOf(error)}`);
  }
}

/** Only the usual file may be missing. @param {string} setting @param {string} usual @returns {Source} */
function file(setting, usual) {
  const exists = fs.lstatSync(path.join(root, usual), { throwIfNoEntry: false });
  return text(setting) || exists ? read(text(setting) || usual) : { name: usual, text: "" };
}

const settings = {
  root,
  read,
  file,
  url: () => text("url") || process.env.DATABASE_URL,
  runFile: () => path.resolve(root, text("runFile") || "query_audit.run.json"),
  databases: () => text("databases") || "*",
  packages: () => text("packages").match(/[^,\s]+/g) ?? [],
  isOn: () => truth("enabled", true),
  mayBeOff: () => truth("allowOffInCi", false) || FALSE.test(process.env.CI || "false"),
  /** `query-audit run` has started this run and loaded its files, and will report it. */
  outerRun: () => process.env.QUERY_AUDIT_RUN,
};

module.exports = { AuditError, messageOf, requireOwn, settings, snakeCase };
