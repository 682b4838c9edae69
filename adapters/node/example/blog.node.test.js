const assert = require("node:assert");
const { after, beforeEach, test } = require("node:test");
const { feed } = require("./blog.js");
const { pool, reset } = require("./db.js");

beforeEach(reset);
after(() => pool.end());

test("the feed names the authors", async () => {
  assert.equal((await feed())[0], "Post 1, by Author 1");
});
