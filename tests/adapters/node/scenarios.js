const { once } = require("node:events");
const http = require("node:http");
const { configure } = require("query-audit");
const { feed, pool, send, stream } = require("./app.js");

const CLEAN = "SELECT name FROM authors WHERE id = 1";
const FAULTY = "SELECT id FROM posts WHERE title = NULL";

function barrier(count) {
  const waiting = [];
  return () =>
    new Promise((resolve) => {
      if (waiting.push(resolve) === count) for (const release of waiting.splice(0)) release();
    });
}

/** `together` declares a group of concurrent tests, and `withDone` a test that takes a callback. */
module.exports = ({ test, describe, beforeEach, afterEach, afterAll, together, withDone }) => {
  // The later statements of a script carry no tags.
  const fixture = async () => void (await pool.query(`${CLEAN}; ${FAULTY}`));
  beforeEach(fixture);
  afterEach(fixture);
  afterAll(() => pool.end());

  const configured = (name, options, body) =>
    test(name, async () => {
      configure(options);
      await body?.();
    });
  const clean = () => send(CLEAN);

  test("idle", () => {});
  test("loop_fails", feed);
  configured("budget_fails", { maxSelects: 0 }, clean);
  configured("roomy", { maxCalls: 1 }, clean);
  configured("suppressed", { suppress: { rule: "n-plus-one", reason: 'it\'s "small"\n\\ é' } }, feed);
  configured("reasonless_fails", { suppress: { rule: "n-plus-one" } });
  configured("report_only", { reportOnly: true }, feed);
  configured("fail_only", { failOnly: ["null-comparison"] }, feed);
  configured("policy_fails", { policy: "policy.toml" }, clean);
  configured("lenient", { rules: { "null-comparison": { severity: "warning" } } }, () => send(FAULTY));
  test("own_fails", () => {
    throw new Error("its own failure");
  });
  test("stream_fails", () => stream(FAULTY));
  withDone("callback_fails", (done) => void setTimeout(() => send(FAULTY).then(() => done(), done)));

  describe("a group", () => {
    beforeEach(() => configure({ maxCalls: 0 }));
    test("group_fails", async () => void (await clean()));
    configured("over_group", { maxCalls: 1 }, clean);
  });

  describe("a server that a hook started", () => {
    const server = http.createServer((_, response) => send(process.env.SQL).finally(() => response.end()));
    beforeEach(async () => void (await once(server.listen(0, "127.0.0.1"), "listening")));
    afterEach(() => void server.close());
    test("sends", async () => {
      const [response] = await once(
        http.get({ host: "127.0.0.1", port: server.address().port, agent: false }),
        "response",
      );
      response.resume();
    });
  });

  const meet = barrier(3);
  const meeting = (body) => async () => {
    await meet();
    await body?.();
    await meet();
  };
  together({ together_loop_fails: meeting(feed), together_clean: meeting(clean), together_idle: meeting() });
};
