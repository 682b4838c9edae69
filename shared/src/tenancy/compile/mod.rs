//! Turns a statement's model into a [`Proof`], with each view, CTE and inlined function replaced by its body.

mod conditions;
mod equalities;
mod functions;
mod inwards;
mod merge;
mod outwards;
mod policies;
mod sources;
mod upserts;
mod writes;

use std::rc::Rc;

use foldhash::HashMap;

use super::Tenant;
use super::proof::{Cell, Conjunction, Obstacle, Place, Proof, Usage};
use super::protection::{Domain, Protection};
use crate::capture::{Fragment, Shape, Value};
use crate::model::{Block, BlockId, Query, Role, SourceId, Span};
use crate::schema::Table;
use crate::statement::{Body, BoundTable, Statement};
use functions::{Call, Function};

/// Blocks, columns and steps that one statement may come to. CTEs that each read the last one twice double them.
const BUDGET: usize = 200_000;
/// Of blocks, views and policies in one another.
const MAX_DEPTH: usize = 300;
pub(super) const TOO_COMPLEX: &str = "with its views and CTEs written out, it is too complex";
const NOT_UNDERSTOOD: &str = "a part of it that may read a table was not understood";

/// Why the statement cannot be analysed.
type Compiled<T = ()> = Result<T, String>;

/// The models of a statement's views, policies and inlined functions.
pub(super) struct Definitions<'a> {
    views: HashMap<*const Table, Query>,
    policies: HashMap<*const Fragment, Query>,
    functions: Vec<Function<'a>>,
}

impl<'a> Definitions<'a> {
    pub fn of(tables: &[BoundTable], bodies: &'a [Body]) -> Definitions<'a> {
        let (mut views, mut policies) = (HashMap::default(), HashMap::default());
        for table in tables.iter().map(|bound| &bound.facts) {
            let view = table.definition.as_ref().and_then(|sql| Query::build(&sql.shape, tables, &[]).ok());
            views.extend(view.filter(|view| view.root().is_some()).map(|view| (Rc::as_ptr(table), view)));
            for sql in table.policies.iter().flat_map(|policy| policy.using.iter().chain(&policy.with_check)) {
                policies
                    .extend(Query::of_condition(&sql.shape, table, tables).map(|own| (std::ptr::from_ref(sql), own)));
            }
        }
        let functions = bodies.iter().filter_map(|body| Function::of(body, tables)).collect();
        Definitions { views, policies, functions }
    }

    pub fn views(&self) -> impl Iterator<Item = &Query> {
        self.views.values()
    }
}

/// The statement, or one use of a view, policy or function.
struct Text<'a> {
    query: &'a Query,
    shape: &'a Shape,
    /// None for the statement, whose values are the call's.
    literals: Option<Rc<[Value]>>,
    /// The view whose role it reads tables as.
    view: Option<&'a Table>,
    is_policy: bool,
    /// Where the statement leads to it, and what to say of the tables in it.
    entry: Option<(Span, Place)>,
    /// The function that it is the body of, or is used by.
    routine: Option<&'a str>,
    /// For a function's body.
    call: Option<Call<'a>>,
}

impl<'a> Text<'a> {
    fn new(query: &'a Query, shape: &'a Shape) -> Text<'a> {
        Text { query, shape, literals: None, view: None, is_policy: false, entry: None, routine: None, call: None }
    }
}

type FrameId = usize;

/// One use of a block.
struct Frame<'a> {
    text: Rc<Text<'a>>,
    block: &'a Block,
    /// The frame whose sources it can refer to.
    parent: Option<FrameId>,
    position: Position,
    sources: HashMap<SourceId, Joined>,
    /// Its arms, its subqueries, and the rows that it inserts.
    inner: HashMap<BlockId, FrameId>,
}

#[derive(Clone)]
struct Joined {
    rows: Rows,
    /// The outer joins of its block that may give NULLs in its place, outermost first.
    padded_by: Vec<Cell>,
}

/// What a source's rows are.
#[derive(Clone, Copy)]
enum Rows {
    /// With the index of the occurrence.
    Protected(usize),
    Block(FrameId),
    /// A recursive CTE, from inside itself.
    Recursive(FrameId),
    Other,
}

/// Where in the statement a condition or a source is.
#[derive(Clone, Default)]
struct Position {
    /// Outermost first.
    inside: Vec<Enclosure>,
    is_in_or: bool,
}

/// What stands between a condition and the sources outside.
#[derive(Clone, PartialEq)]
enum Enclosure {
    /// The nullable side of an outer join, with its ON. The cell says that the join counts as inner.
    Nullable(Cell),
    /// That frame's HAVING.
    Having(FrameId),
    Wall(Obstacle),
}

impl Position {
    fn within(&self, more: impl IntoIterator<Item = Enclosure>) -> Position {
        Position { inside: self.inside.iter().cloned().chain(more).collect(), is_in_or: self.is_in_or }
    }

    fn walled(&self) -> Position {
        self.within([Enclosure::Wall(Obstacle::Subquery)])
    }
}

struct Compiler<'a> {
    tenant: &'a Tenant,
    tables: &'a [BoundTable],
    definitions: &'a Definitions<'a>,
    is_postgres: bool,
    protections: HashMap<*const Table, Option<Rc<Protection>>>,
    proof: Proof,
    /// Where steps go: the statement's conditions, or those of the branch that is being compiled.
    conditions: Conjunction,
    frames: Vec<Frame<'a>>,
    /// For each occurrence, its table and the text that names it.
    named: Vec<(&'a Rc<Table>, Rc<Text<'a>>)>,
    /// The statement's data-modifying CTEs, which run once whoever reads them.
    modifying: HashMap<BlockId, FrameId>,
    /// What each of the proof's assumptions is about: a recursive CTE, its column, and a domain.
    assumed: Vec<(FrameId, usize, Domain)>,
    depth: usize,
    budget: usize,
}

pub(super) fn proof(
    statement: &Statement,
    query: &Query,
    definitions: &Definitions,
    tenant: &Tenant,
) -> Compiled<Proof> {
    let mut compiler = Compiler {
        tenant,
        tables: &statement.tables,
        definitions,
        is_postgres: query.server.engine.is_postgres(),
        protections: HashMap::default(),
        proof: Proof::default(),
        conditions: Conjunction::default(),
        frames: Vec::new(),
        named: Vec::new(),
        modifying: HashMap::default(),
        assumed: Vec::new(),
        depth: 0,
        budget: BUDGET,
    };
    let text = Rc::new(Text::new(query, &statement.shape));
    let is_modifying_cte = |block: &&Block| block.is_write() && matches!(block.role, Role::Cte { .. });
    for block in query.blocks.iter().filter(is_modifying_cte).chain(query.root()) {
        let frame = compiler.frame(&text, block, None, Position::default())?;
        compiler.fill(frame, None)?;
        compiler.modifying.extend(is_modifying_cte(&block).then_some((block.id, frame)));
    }
    compiler.trace_assumptions()?;
    let mut proof = Proof { conditions: compiler.conditions, ..compiler.proof };
    proof.slots.sort_unstable();
    proof.slots.dedup();
    Ok(proof)
}

impl<'a> Compiler<'a> {
    fn spend(&mut self, amount: usize) -> Compiled {
        self.budget = self.budget.checked_sub(amount).ok_or(TOO_COMPLEX)?;
        Ok(())
    }

    fn cell(&mut self) -> Cell {
        self.proof.cells += 1;
        self.proof.cells - 1
    }

    /// It is empty until it is filled.
    fn frame(
        &mut self,
        text: &Rc<Text<'a>>,
        block: &'a Block,
        parent: Option<FrameId>,
        position: Position,
    ) -> Compiled<FrameId> {
        if text.query.hides_tables {
            return Err(NOT_UNDERSTOOD.into());
        }
        self.spend(1 + position.inside.len())?;
        let (sources, inner) = Default::default();
        self.frames.push(Frame { text: text.clone(), block, parent, position, sources, inner });
        Ok(self.frames.len() - 1)
    }

    /// Runs `work` one level further into views and policies.
    fn deeper<T>(&mut self, work: impl FnOnce(&mut Self) -> Compiled<T>) -> Compiled<T> {
        self.depth += 1;
        let result = if self.depth < MAX_DEPTH { work(self) } else { Err(TOO_COMPLEX.into()) };
        self.depth -= 1;
        result
    }

    /// Returns the conditions that `work` adds, which the proof does not get.
    fn apart(&mut self, work: impl FnOnce(&mut Self) -> Compiled) -> Compiled<Conjunction> {
        let around = std::mem::take(&mut self.conditions);
        work(self)?;
        Ok(std::mem::replace(&mut self.conditions, around))
    }

    /// The occurrences that `work` adds can help to fence others, but need no fence themselves.
    fn unread<T>(&mut self, work: impl FnOnce(&mut Self) -> Compiled<T>) -> Compiled<T> {
        let first = self.proof.occurrences.len();
        let result = work(self);
        self.proof.occurrences[first..].iter_mut().for_each(|occurrence| occurrence.usage = Usage::Unread);
        result
    }

    fn query(&self, frame: FrameId) -> &'a Query {
        self.frames[frame].text.query
    }

    fn lineage(&self, frame: FrameId) -> impl Iterator<Item = FrameId> {
        std::iter::successors(Some(frame), |&frame| self.frames[frame].parent)
    }

    /// The frame that has the source, from this one outwards, and what the source is there.
    fn source(&self, frame: FrameId, source: SourceId) -> Option<(FrameId, Joined)> {
        self.lineage(frame).find_map(|frame| Some((frame, self.frames[frame].sources.get(&source)?.clone())))
    }

    /// A part of a view or policy is shown as the name that leads to it.
    fn span(&self, frame: FrameId, span: &Span) -> Span {
        self.frames[frame].text.entry.as_ref().map_or(span, |(entry, _)| entry).clone()
    }

    fn protection(&mut self, table: &Rc<Table>) -> Option<Rc<Protection>> {
        let of_table = || Protection::of(self.tenant, table, self.tables).map(Rc::new);
        self.protections.entry(Rc::as_ptr(table)).or_insert_with(of_table).clone()
    }

    fn literals(&mut self, values: &[Value]) -> Option<Rc<[Value]>> {
        let new: Vec<_> = values.iter().filter(|value| !self.proof.literals.contains(value)).collect();
        self.proof.literals.extend(new);
        Some(values.into())
    }
}
