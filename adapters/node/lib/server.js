// A connection of the adapter's own, to the database `query_audit`. The application's pool, transactions and query
// counters do not see it.

const { AuditError, messageOf, requireOwn, settings } = require("./settings.js");

const NOT_INSTALLED = "the server does not have query_audit";
const POSTGRES_NO_DATABASE = "3D000";
const POSTGRES_NO_FUNCTION = ["3F000", "42883"];
const MYSQL_NO_DATABASE = "ER_BAD_DB_ERROR";

/**
 * @typedef {object} Connection
 * @property {(sql: string, values: string[]) => Promise<Record<string, string>[]>} rows
 * @property {import("node:net").Socket} socket
 * @property {() => Promise<void>} close
 */

/** @param {unknown} error */
const codeOf = (error) => /** @type {NodeJS.ErrnoException} */ (error).code ?? "";

function serverUrl() {
  const url = settings.url();
  if (!url) {
    throw new AuditError("no server is named: set QUERY_AUDIT_URL");
  }
  // The URL is not shown, since it holds a password.
  if (!/^(postgres(ql)?|mysql|mariadb):\/\//.test(url) || !URL.canParse(url)) {
    throw new AuditError(
      "the server's URL must start with postgresql://, mysql:// or mariadb://, with its password percent-encoded",
    );
  }
  return new URL(url);
}

class Server {
  #url = serverUrl();
  #isPostgres = this.#url.protocol.startsWith("postgres");
  /** @type {Promise<Connection> | undefined} */
  #connection;
  #pending = 0;

  get address() {
    return this.#url.host;
  }

  /** @param {string} database @returns {Promise<Connection>} */
  async #connect(database) {
    const url = new URL(this.#url);
    url.pathname = database;
    // If the connection breaks while it is idle, the next call says so.
    const ignore = () => {};
    if (this.#isPostgres) {
      const client = new (requireOwn("pg").Client)({ connectionString: url.href });
      await client.on("error", ignore).connect();
      const rows = async (/** @type {string} */ sql, /** @type {string[]} */ values) =>
        (await client.query(sql, values)).rows;
      return { rows, socket: client.connection.stream, close: () => client.end() };
    }
    const client = await requireOwn("mysql2/promise").createConnection(url.href);
    client.on("error", ignore);
    // Bound, since the driver's quoting is wrong under NO_BACKSLASH_ESCAPES.
    const rows = async (/** @type {string} */ sql, /** @type {string[]} */ values) =>
      (await client.execute(sql, values))[0];
    return { rows, socket: client.connection.stream, close: () => client.end() };
  }

  async #open() {
    try {
      return await this.#connect("query_audit");
    } catch (error) {
      if (codeOf(error) !== POSTGRES_NO_DATABASE) {
        throw codeOf(error) === MYSQL_NO_DATABASE ? new AuditError(NOT_INSTALLED) : error;
      }
    }
    const other = await this.#connect("postgres");
    try {
      if (!(await other.rows("SELECT 1 FROM pg_available_extensions WHERE name = 'query_audit'", [])).length) {
        throw new AuditError(NOT_INSTALLED);
      }
      await other.rows("CREATE DATABASE query_audit TEMPLATE template0 ENCODING 'UTF8'", []);
    } finally {
      await other.close();
    }
    return this.#connect("query_audit");
  }

  /** The first column of every row, joined. @param {string} sql @param {string[]} values */
  async #text(sql, values = []) {
    this.#connection ??= this.#open();
    const { rows, socket } = await this.#connection;
    // An idle connection must not keep a test process alive.
    this.#pending += 1;
    socket.ref();
    try {
      return (await rows(sql, values)).map((row) => Object.values(row)[0]).join("");
    } finally {
      this.#pending -= 1;
      if (this.#pending === 0) socket.unref();
    }
  }

  /** @param {string} name @param {string[]} values */
  call(name, ...values) {
    const marks = values.map((_, at) => (this.#isPostgres ? `$${at + 1}` : "?"));
    return this.#text(`SELECT query_audit.${name}(${marks})${this.#isPostgres ? "::text" : ""} AS answer`, values);
  }

  /**
   * Calls a function whose last argument is the source's text, which the server may refuse.
   * @param {import("./settings.js").Source} source @param {string} name @param {string[]} before
   */
  async load(source, name, ...before) {
    await this.call(name, ...before, source.text).catch((error) => {
      throw new AuditError(`${source.name}: ${messageOf(error)}`);
    });
  }

  /** Starts the run unless somebody has, and returns when it started. @param {string} run */
  async join(run) {
    // Tried first, since any other statement would be recorded in a run that has begun.
    try {
      return await this.call("join_run", run);
    } catch (error) {
      if (!POSTGRES_NO_FUNCTION.includes(codeOf(error))) throw error;
    }
    await this.#text("CREATE EXTENSION IF NOT EXISTS query_audit");
    await this.#text("ALTER EXTENSION query_audit UPDATE");
    return this.call("join_run", run);
  }

  runFile() {
    return this.#text("SELECT json FROM query_audit.run_file ORDER BY part");
  }

  async close() {
    const connection = await this.#connection?.catch(() => undefined);
    connection?.socket.ref();
    await connection?.close().catch(() => undefined);
  }
}

module.exports = { Server };
