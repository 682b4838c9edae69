const { feed } = require("./blog.js");
const { pool, reset } = require("./db.js");

beforeEach(reset);
afterAll(() => pool.end());

test("the feed names the authors", async () => {
  expect((await feed())[0]).toBe("Post 1, by Author 1");
});
