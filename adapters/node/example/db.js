const url = process.env.DATABASE_URL;
const isPostgres = url.startsWith("postgres");
const pool = isPostgres
  ? new (require("pg").Pool)({ connectionString: url })
  : require("mysql2/promise").createPool(url);

/** Makes and fills the tables. */
async function reset() {
  await pool.query("DROP TABLE IF EXISTS posts, authors");
  await pool.query("CREATE TABLE authors (id int PRIMARY KEY, name text)");
  await pool.query("CREATE TABLE posts (id int PRIMARY KEY, title text, author_id int)");
  for (let n = 1; n <= 6; n++) {
    await pool.query(`INSERT INTO authors (id, name) VALUES (${n}, 'Author ${n}')`);
    await pool.query(`INSERT INTO posts (id, title, author_id) VALUES (${n}, 'Post ${n}', ${n})`);
  }
}

module.exports = { pool, reset, mark: isPostgres ? "$1" : "?", rows: (result) => result.rows ?? result[0] };
