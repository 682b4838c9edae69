// An issue tracker written with Sequelize. Usage: node main.js DATABASE_URL (see README.md).

import { Sequelize } from "sequelize";
import { createFixtures, db } from "./models.js";
import { scenarios } from "./scenarios.js";

// One connection that stays open, since a test belongs to the connection that began it.
const marker = new Sequelize(process.argv[2], { logging: false, pool: { min: 1, max: 1 } });
try {
  if (marker.getDialect() === "postgres") await marker.query("CREATE EXTENSION IF NOT EXISTS query_audit");
  await createFixtures();
  for (const { name, body } of scenarios) {
    await marker.query("SELECT query_audit.begin_test(?)", { replacements: [name] });
    await body();
    await marker.query("SELECT query_audit.end_test()");
  }
  console.log(JSON.stringify(Object.fromEntries(scenarios.map(({ name, verdict }) => [name, verdict])), null, 2));
} finally {
  await Promise.all([db.close(), marker.close()]);
}
