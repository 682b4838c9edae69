const { pool, mark, rows } = require("./db.js");

async function feed() {
  // The fix: SELECT title, name FROM posts JOIN authors ON authors.id = author_id ORDER BY posts.id LIMIT 10
  const posts = rows(await pool.query("SELECT title, author_id FROM posts ORDER BY id LIMIT 10"));
  for (const post of posts) {
    post.name ??= rows(await pool.query(`SELECT name FROM authors WHERE id = ${mark}`, [post.author_id]))[0].name;
  }
  return posts.map((post) => `${post.title}, by ${post.name}`);
}

module.exports = { feed };
