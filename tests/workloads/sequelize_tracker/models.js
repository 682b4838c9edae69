import { DataTypes, Sequelize } from "sequelize";

export const db = new Sequelize(process.argv[2], { logging: false, pool: { max: 4 }, define: { timestamps: false } });

const uuid = { type: DataTypes.UUID, defaultValue: DataTypes.UUIDV4, primaryKey: true };
const unique = (length) => ({ type: DataTypes.STRING(length), allowNull: false, unique: true });
const indexes = (...keys) => ({ indexes: keys.map((key) => ({ fields: key.split(" ") })) });

export const User = db.define("user", { id: uuid, email: unique(190), phone: DataTypes.STRING(30) });
export const Project = db.define("project", { code: unique(20) }, indexes("ownerId"));
export const Label = db.define("label", { name: unique(50) });
export const Ticket = db.define(
  "ticket",
  { title: DataTypes.STRING(100), votes: { type: DataTypes.INTEGER, defaultValue: 0 } },
  { timestamps: true, paranoid: true, ...indexes("projectId", "assigneeId", "title", "createdAt") },
);
export const TicketLabel = db.define("ticketLabel", {}, indexes("labelId"));
export const Comment = db.define(
  "comment",
  { body: DataTypes.TEXT, subjectType: DataTypes.STRING(20), subjectId: DataTypes.INTEGER },
  indexes("subjectType subjectId"),
);
export const Event = db.define("event", { action: DataTypes.STRING(20) }, indexes("userId"));

Project.belongsTo(User, { as: "owner" });
Project.hasMany(Ticket);
Ticket.belongsTo(Project);
Ticket.belongsTo(User, { as: "assignee" });
Ticket.belongsToMany(Label, { through: TicketLabel });
// Comments are polymorphic, and events outlive their users: neither has a foreign key.
Ticket.hasMany(Comment, { foreignKey: "subjectId", constraints: false, scope: { subjectType: "ticket" } });
Event.belongsTo(User, { constraints: false });

const range = (count, make) => Array.from({ length: count }, (_, i) => make(i));

/** 6 users and projects, and 30 tickets with 2 labels and 2 comments each. */
export async function createFixtures() {
  await db.sync();
  const users = await User.bulkCreate(range(6, (i) => ({ email: `u${i}@example.com` })));
  const userId = (i) => users[i % 6].id;
  await Project.bulkCreate(range(6, (i) => ({ code: `P${i}`, ownerId: userId(i) })));
  await Label.bulkCreate(range(5, (i) => ({ name: `label-${i}` })));
  await Ticket.bulkCreate(range(30, (i) => ({ title: `Ticket ${i}`, projectId: (i % 6) + 1, assigneeId: userId(i) })));
  await TicketLabel.bulkCreate(range(60, (i) => ({ ticketId: (i >> 1) + 1, labelId: (i % 5) + 1 })));
  await Comment.bulkCreate(range(6, (i) => ({ body: "Yes.", subjectType: "project", subjectId: i + 1 })));
  await Comment.bulkCreate(range(60, (i) => ({ body: "No.", subjectType: "ticket", subjectId: (i % 30) + 1 })));
  await Event.bulkCreate(range(12, (i) => ({ action: "login", userId: userId(i) })));
}
