import { afterAll, beforeEach, expect, test } from "vitest";
import { feed } from "./blog.js";
import { pool, reset } from "./db.js";

beforeEach(reset);
afterAll(() => pool.end());

test("the feed names the authors", async () => {
  expect((await feed())[0]).toBe("Post 1, by Author 1");
});
