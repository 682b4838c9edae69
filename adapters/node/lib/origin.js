// Finds the line of the application that is sending a statement.

const path = require("node:path");
const { fileURLToPath } = require("node:url");
const { settings } = require("./settings.js");

const DEPTH = 50;
const FRAME = /^\s*at (?:async )?(?:.*? \()?(?<file>.+?):(?<line>\d+):\d+\)?$/;
const ADAPTER = ["lib", "jest", "vitest", "node-test.js"].map((name) => path.resolve(__dirname, "..", name));
const packages = settings.packages();

/** @type {Map<string, boolean>} */
const ownFiles = new Map();
/** By the place in the code that runs, which a source map may move. @type {Map<string, string>} */
const known = new Map();

/** @param {string} file */
function pathOf(file) {
  return file.startsWith("file:") ? fileURLToPath(file) : file;
}

/** From the project's root. @param {string} file */
function relative(file) {
  return path.relative(settings.root, pathOf(file)).replaceAll(path.sep, "/");
}

/** @param {string} file */
function isOwn(file) {
  /** @param {string} folder */
  const isIn = (folder) => !/^\.\.($|[\\/])|node_modules/.test(path.relative(folder, pathOf(file)));
  if (!path.isAbsolute(pathOf(file)) || ADAPTER.some(isIn)) return false;
  const folders = packages.flatMap((name) => [name, `node_modules/${name}`]);
  return (folders.length ? folders : ["."]).some((folder) => isIn(path.resolve(settings.root, folder)));
}

/** @param {string} key @param {string} value */
function tag(key, value) {
  return `${key}='${encodeURIComponent(value).replaceAll("'", "%27").replaceAll("*", "%2A")}'`;
}

/** @param {typeof Error.prepareStackTrace} format @returns {any} */
function stack(format) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { prepareStackTrace: format, stackTraceLimit: DEPTH });
  try {
    return new Error().stack;
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
}

/** The tags of the innermost frame of the application, if the stack has one. */
function origin() {
  /** @type {NodeJS.CallSite[]} */
  const sites = stack((_, sites) => sites);
  const at = sites.findIndex((site) => {
    const file = site.getFileName() ?? "";
    return ownFiles.get(file) ?? ownFiles.set(file, isOwn(file)).get(file);
  });
  if (at < 0) return "";
  const place = `${sites[at].getFileName()}:${sites[at].getLineNumber()}:${sites[at].getColumnNumber()}`;
  if (!known.has(place)) {
    // The runner's own format applies its source maps. It is slow, so it is asked once for each place.
    const frame = FRAME.exec(stack(Error.prepareStackTrace).split("\n")[at + 1])?.groups;
    const name = sites[at].getFunctionName();
    const tags = frame && [
      tag("file", relative(frame.file)),
      ...(name ? [tag("function", name)] : []),
      tag("line", frame.line),
    ];
    known.set(place, tags?.join() ?? "");
  }
  return known.get(place) ?? "";
}

module.exports = { origin, relative, tag };
