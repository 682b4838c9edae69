// Makes pg and mysql2 pass each statement through `tagged`. This file needs no other, since Jest loads it in its sandbox.

/** @typedef {(sql: string) => string} Tagger */

/** A named statement may come again without its text. @type {Map<string, string>} */
const namedTexts = new Map();

/** @param {any} query @param {Tagger} tagged */
function forPg(query, tagged) {
  if (query?.submit) {
    // A cursor or a stream sends itself, so a copy of it would not do.
    const holder = query.cursor ?? query;
    if (typeof holder.text === "string") holder.text = tagged(holder.text);
    return query;
  }
  const text = query?.text ?? namedTexts.get(query?.name);
  if (typeof text !== "string") return query;
  if (query.name) namedTexts.set(query.name, text);
  // pg refuses two texts under one name, and tags differ from line to line.
  const field = (/** @type {unknown} */ value) => ({ value, writable: true, enumerable: true });
  return Object.create(query, { text: field(tagged(text)), name: field(undefined), values: field(query.values) });
}

/** @param {any} query @param {Tagger} tagged */
function forMysql(query, tagged) {
  if (typeof query?.sql !== "string") return query;
  // A command sends itself, so a copy of it would not do.
  if (query.emit) return Object.assign(query, { sql: tagged(query.sql) });
  return { ...query, sql: tagged(query.sql), ...(query.values === undefined ? {} : { values: query.values }) };
}

/** Pools too: by the time that a pool has a connection, the caller's stack is gone. */
const DRIVERS = {
  pg: { classes: ["Client", "Pool"], methods: ["query"], convert: forPg },
  mysql2: { classes: ["Connection", "Pool"], methods: ["query", "execute", "prepare"], convert: forMysql },
};

const HOOKED = Symbol.for("query_audit.hooked");

/** @param {any} holder @param {string} method @param {(query: unknown) => unknown} convert */
function hook(holder, method, convert) {
  const original = holder[method];
  if (!original) return;
  if (!Object.hasOwn(holder, method)) return hook(Object.getPrototypeOf(holder), method, convert);
  const plain = original[HOOKED] ?? original;
  /** @this {unknown} @param {unknown} query @param {unknown[]} rest */
  holder[method] = function (query, ...rest) {
    return plain.call(this, convert(query), ...rest);
  };
  holder[method][HOOKED] = plain;
}

/** @param {NodeJS.Require} load @param {Tagger} tagged */
function hookDrivers(load, tagged) {
  for (const [name, { classes, methods, convert }] of Object.entries(DRIVERS)) {
    try {
      load.resolve(name);
    } catch {
      continue;
    }
    for (const type of classes) {
      for (const method of methods) {
        hook(load(name)[type].prototype, method, (query) =>
          typeof query === "string" ? tagged(query) : convert(query, tagged),
        );
      }
    }
  }
}

module.exports = { hookDrivers };
