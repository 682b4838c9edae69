import { col, fn, Op, where } from "sequelize";
import { Comment, db, Event, Label, Project, Ticket, User } from "./models.js";

/** They run in order and commit, as in most Node suites. */
export const scenarios = [];

function problem(name, expect, body) {
  scenarios.push({ name, body, verdict: { expect, forbid: [], quiet: true } });
}

function innocent(name, body) {
  scenarios.push({ name, body, verdict: { expect: [], forbid: ["n-plus-one"], quiet: true } });
}

const first = (model, limit, options) => model.findAll({ order: [["id", "ASC"]], limit, ...options });

problem("await_in_a_loop", ["n-plus-one:users"], async () => {
  for (const ticket of await first(Ticket, 6)) await ticket.getAssignee();
});

problem("promise_all_over_the_pool", ["n-plus-one:tickets"], async () => {
  await Promise.all((await first(Project, 6)).map((project) => project.getTickets()));
});

problem("keys_that_repeat", ["n-plus-one:projects"], async () => {
  await Promise.all((await first(Ticket, 20)).map((ticket) => ticket.getProject()));
});

// As GraphQL's resolvers do: all the loads of one level, then all those of the next.
problem("resolvers_level_by_level", ["n-plus-one:projects", "n-plus-one:users", "n-plus-one:comments"], async () => {
  const resolve = async (ticket) => Promise.all([(await ticket.getProject()).getOwner(), ticket.getComments()]);
  await Promise.all((await first(Ticket, 20)).map(resolve));
});

problem("nested_loops", ["n-plus-one:tickets", "n-plus-one:comments"], async () => {
  for (const project of await first(Project, 3)) {
    for (const ticket of await project.getTickets()) await ticket.countComments();
  }
});

problem("many_to_many", ["n-plus-one"], async () => {
  for (const ticket of await first(Ticket, 4)) await ticket.getLabels();
});

problem("polymorphic_children", ["n-plus-one:comments"], async () => {
  for (const ticket of await first(Ticket, 4)) await ticket.getComments();
});

problem("polymorphic_parents", ["n-plus-one:projects", "n-plus-one:tickets"], async () => {
  const subjects = { project: Project, ticket: Ticket };
  for (const comment of await Comment.findAll({ where: { id: [3, 4, 5, 7, 8, 9] } })) {
    await subjects[comment.subjectType].findByPk(comment.subjectId);
  }
});

problem("undeclared_key", ["n-plus-one:users"], async () => {
  for (const event of await first(Event, 4)) await event.getUser();
});

problem("loader_that_never_batches", ["n-plus-one:users"], async () => {
  for (const ticket of await first(Ticket, 4)) await User.findAll({ where: { id: [ticket.assigneeId] } });
});

problem("lazy_load_below_an_include", ["n-plus-one:users"], async () => {
  for (const ticket of await first(Ticket, 5, { include: Project })) await ticket.project.getOwner();
});

problem("lazy_load_after_a_paged_include", ["n-plus-one:projects"], async () => {
  for (const ticket of await first(Ticket, 4, { include: Label })) await ticket.getProject();
});

problem("save_per_row", ["repeated-single-update:tickets"], async () => {
  for (const ticket of await first(Ticket, 6)) await ticket.update({ votes: ticket.votes + 1 });
});

problem("lock_with_no_transaction", ["lock-outside-transaction:tickets"], () => Ticket.findByPk(1, { lock: true }));

problem("transfers_in_opposite_orders", ["inconsistent-lock-order:tickets"], async () => {
  const moveVote = (from, to) =>
    db.transaction(async (transaction) => {
      await Ticket.decrement("votes", { where: { id: from }, transaction });
      await Ticket.increment("votes", { where: { id: to }, transaction });
    });
  await moveVote(1, 2);
  await moveVote(2, 1);
});

problem("unindexed_column", ["missing-where-index:users"], () => User.findOne({ where: { phone: "555-0100" } }));

problem("lower_of_an_indexed_column", ["where-function:users"], () =>
  User.findOne({ where: where(fn("lower", col("email")), "u1@example.com") }),
);

problem("substring_search", ["like-leading-wildcard:tickets"], () =>
  Ticket.findAll({ where: { title: { [Op.substring]: "ket 1" } }, limit: 20 }),
);

problem("update_of_every_row", ["update-without-where:events"], () => Event.update({ action: "seen" }, { where: {} }));

innocent("includes", () => first(Ticket, 10, { include: ["assignee", Label, { model: Project, include: "owner" }] }));

innocent("separate_includes", () =>
  first(Project, 6, { include: { model: Ticket, separate: true, include: { model: Comment, separate: true } } }),
);

innocent("page_with_a_count", () => Ticket.findAndCountAll({ where: { projectId: 1 }, order: ["id"], limit: 3 }));

innocent("loader_that_batches", async () => {
  const ids = (await first(Ticket, 13)).map((ticket) => ticket.id);
  for (let at = 0; at < ids.length; at += 3) {
    await Comment.findAll({ where: { subjectType: "ticket", subjectId: ids.slice(at, at + 3) } });
  }
});

innocent("factories_that_reload", async () => {
  for (const project of await first(Project, 5)) {
    const user = await User.create({ email: `made${project.id}@example.com` });
    const ticket = await project.createTicket({ title: "Made", assigneeId: user.id });
    await ticket.reload();
  }
});

innocent("labels_set_on_each_row", async () => {
  for (const ticket of await first(Ticket, 5)) await ticket.setLabels([1, 3]);
});

innocent("find_or_create", async () => {
  await first(Label, 10);
  for (const name of ["label-0", "label-1", "label-2", "bug", "idea"]) await Label.findOrCreate({ where: { name } });
});

innocent("assertions_that_reload_each_row", async () => {
  const tickets = await first(Ticket, 6);
  await Ticket.increment("votes", { where: { id: tickets.map((ticket) => ticket.id) } });
  await Promise.all(tickets.map((ticket) => ticket.reload()));
});

innocent("keyset_batches", async () => {
  const after = (id) => first(Ticket, 5, { where: { id: { [Op.gt]: id } }, include: Project });
  let batch = await after(0);
  while (batch.length) batch = await after(batch.at(-1).id);
});

innocent("polling_one_row", async () => {
  const [ticket] = await first(Ticket, 6);
  for (let i = 0; i < 6; i++) await ticket.reload();
});

innocent("requests_that_each_load_the_current_user", async () => {
  const signIn = (i) => User.findOne({ where: { email: `u${i}@example.com` } });
  await signIn(0);
  for (const ticket of await first(Ticket, 4)) {
    await signIn(0);
    await Ticket.findByPk(ticket.id, { include: Project });
  }
});

innocent("lock_in_a_transaction", () =>
  db.transaction(async (transaction) => {
    const ticket = await Ticket.findByPk(1, { lock: true, transaction });
    await ticket.update({ votes: ticket.votes + 1 }, { transaction });
  }),
);

innocent("clean_up_after_each", async () => {
  await Promise.all([Comment, Event].map((model) => model.destroy({ where: {} })));
});
