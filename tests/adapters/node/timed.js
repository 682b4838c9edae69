const { writeFileSync } = require("node:fs");
const { pool, send } = require("./app.js");

module.exports = ({ test, afterAll }) => {
  const starts = [];
  afterAll(async () => {
    writeFileSync("starts.json", JSON.stringify(starts));
    await pool.end();
  });
  for (let turn = 0; turn < 500; turn++) {
    test(`twenty calls ${turn}`, async () => {
      starts.push(performance.now());
      for (let n = 0; n < 20; n++) await send(`SELECT name AS n${n} FROM authors WHERE id = 1`);
    });
  }
};
