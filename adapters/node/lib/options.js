// Turns the options of `configure` into TOML. The server checks and applies it.

const { settings, snakeCase } = require("./settings.js");

/** @param {object} table @param {string} separator @returns {string} */
function pairs(table, separator) {
  const given = Object.entries(table).filter(([, value]) => value !== undefined);
  return given.map(([key, value]) => `${toml(key)} = ${toml(value)}`).join(separator);
}

/** @param {unknown} value @returns {string} */
function toml(value) {
  if (Array.isArray(value)) return `[${value.map(toml).join(", ")}]`;
  if (value && typeof value === "object") return `{${pairs(value, ", ")}}`;
  return JSON.stringify(value).replaceAll("\x7f", "\\u007f");
}

/** @param {import("../index.d.ts").Options} options @returns {import("./settings.js").Source[]} */
function layers({ policy, reportOnly, suppress, ...others }) {
  const entries = Object.entries(others).map(([key, value]) => /** @type {const} */ ([snakeCase(key), value]));
  const limits = entries.filter(([key]) => key.startsWith("max_"));
  const keys = {
    fail_on: reportOnly === undefined ? undefined : reportOnly ? "never" : "error",
    budget: limits.length ? [Object.fromEntries(limits)] : undefined,
    suppress: suppress && [suppress].flat(),
    ...Object.fromEntries(entries.filter((entry) => !limits.includes(entry))),
  };
  const all = [...(policy ? [settings.read(policy)] : []), { name: "configure()", text: pairs(keys, "\n") }];
  return all.filter((layer) => layer.text);
}

module.exports = { layers };
