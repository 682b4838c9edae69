const { once } = require("node:events");

const url = process.env.DATABASE_URL;
const isPostgres = url.startsWith("postgres");
const pool = isPostgres
  ? new (require("pg").Pool)({ connectionString: url, max: 2 })
  : require("mysql2/promise").createPool({ uri: url, connectionLimit: 2, multipleStatements: true });
const mark = isPostgres ? "$1" : "?";
const rows = (result) => result.rows ?? result[0];

async function send(sql) {
  return rows(await pool.query(sql));
}

async function feed() {
  const sql = `SELECT name FROM authors WHERE id = ${mark}`;
  const [method, query] = isPostgres ? ["query", { name: "author", text: sql }] : ["execute", { sql }];
  for (const post of await send("SELECT author_id FROM posts ORDER BY id LIMIT 10")) {
    await pool[method](query, [post.author_id]); // loop
  }
}

/** Sends an object that emits its rows, as cursors and streams do. */
async function stream(sql) {
  const connection = await (isPostgres ? pool.connect() : pool.getConnection());
  const query = isPostgres
    ? new (require("pg").Query)(sql)
    : require("mysql2").createQuery(sql, undefined, undefined, {});
  (isPostgres ? connection : connection.connection).query(query);
  await once(query, "end");
  connection.release();
}

module.exports = { feed, pool, send, stream };
