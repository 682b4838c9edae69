//! Replaces values with slots and shortens lists, in one pass over the lexemes.

use std::ops::Range;

use super::keywords::expects_operand;
use super::lexer::{Kind, Lexeme, lex};
use super::neighbours::{Clause, Neighbours};
use super::qualifiers::without_database;
use super::recipe::{Origin, Role, Term};
use super::render::{Item, Rendered, render};
use super::{Class, Fragment, Input, Operation, Recipe, Shape, Slot, SlotKind, Syntax, Value, ValueKey, class};

/// How the server met a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// As the client sent it.
    Client,
    /// As the text of a plan. For a plan made by PREPARE, the statement is what follows its AS; for an
    /// expression of PL/pgSQL, it is a SELECT of that expression.
    Plan,
    /// The server could not parse it, so it is a call even if it starts like transaction control.
    SyntaxError,
    /// As the client sent it, before the server has parsed it. If it may have a stray quote its class is
    /// [`Class::Empty`], and it must be read again once that is known.
    Unparsed,
}

pub struct Normalised {
    pub shape: Shape,
    pub recipe: Recipe,
}

impl Normalised {
    /// The shape and values of one text, outside a server: for tests, and for text that is not a call.
    pub fn with_values(text: &str, syntax: &Syntax, parameters: &[Input]) -> (Shape, Vec<Value>) {
        let Fragment { shape, values } = Fragment::bound(text.as_bytes(), syntax, ValueKey::default(), parameters);
        (shape, values)
    }
}

pub fn normalise(text: &[u8], source: Source, syntax: &Syntax) -> Normalised {
    normalise_in("", text, source, syntax)
}

/// For a text that a connection to `database` sent.
pub fn normalise_in(database: &str, text: &[u8], source: Source, syntax: &Syntax) -> Normalised {
    let all = lex(text, syntax);
    // After a stray quote, values and syntax have changed places. Only what precedes the first string is safe.
    let may_be_invalid = matches!(source, Source::SyntaxError | Source::Unparsed);
    let broken = all.iter().any(|lexeme| lexeme.kind == Kind::Unterminated)
        || (may_be_invalid && all.windows(2).any(|pair| is_glued_to_string(&pair[0], &pair[1])));
    let first_string = || all.iter().position(|lexeme| matches!(lexeme.kind, Kind::String(_) | Kind::Unterminated));
    let lexemes = class::unwrap(&all[..broken.then(first_string).flatten().unwrap_or(all.len())], source);

    let class = match broken {
        true if source == Source::Unparsed => Class::Empty,
        true if lexemes.is_empty() => Class::Call,
        _ => class::class(lexemes, source, syntax),
    };
    let expression =
        (source == Source::Plan && class == Class::Call).then(|| class::bare_expression(lexemes)).flatten();
    let (lexemes, operation) =
        expression.map_or((lexemes, class::operation(lexemes)), |rest| (rest, Operation::Select));
    let mut pass = Pass {
        around: Neighbours { syntax, lexemes, class, operation },
        keeps_hashes: class != Class::SchemaChange || lexemes.iter().any(|lexeme| lexeme.is("SELECT")),
        items: Vec::with_capacity(lexemes.len().min(1024)),
        slots: Vec::new(),
        terms: Vec::new(),
        pinned: Vec::new(),
        array_parameters: Vec::new(),
        group: Group::default(),
        outer: Vec::new(),
    };
    pass.items.extend(expression.map(|_| Item::Keyword("SELECT")));
    let mut at = 0;
    while at < lexemes.len() {
        at += pass.step(at);
    }
    pass.end_list_item();

    let Pass { items, mut slots, mut terms, pinned, array_parameters, .. } = pass;
    let unqualified = without_database(&items, database, syntax);
    let unqualified = unqualified.map(|items| render(&items, &mut slots.clone(), broken, syntax).fingerprint);
    let Rendered { text, fingerprint: written, truncated } = render(&items, &mut slots, broken, syntax);
    terms.retain(|term| (term.slot as usize) < slots.len());
    terms.sort_by_key(|term| term.slot);
    for (slot, terms) in slots.iter_mut().zip(terms.chunk_by_mut(|a, b| a.slot == b.slot)) {
        slot.items = terms.len() as u32;
        terms[0].is_item &= slot.items > 1;
    }
    let recipe = Recipe::new(terms, pinned, array_parameters);
    let (fingerprint, written_fingerprint) = (unqualified.unwrap_or(written), unqualified.and(Some(written)));
    let server = syntax.server;
    let shape = Shape { server, fingerprint, written_fingerprint, text, class, operation, slots, truncated };
    Normalised { shape, recipe }
}

/// As in `'O'Brien'`.
fn is_glued_to_string(string: &Lexeme, word: &Lexeme) -> bool {
    matches!(string.kind, Kind::String(_)) && word.kind == Kind::Word && string.start + string.text.len() == word.start
}

/// Where a list item starts, in each of the pass's outputs.
#[derive(Clone, Copy, Default)]
struct Mark {
    item: usize,
    slot: usize,
    term: usize,
}

#[derive(Default)]
struct Group {
    clause: Clause,
    /// In a list: the item being read, and the items and first slot of each that was kept.
    current: Mark,
    kept: Vec<(Range<usize>, usize)>,
}

struct Pass<'p, 'a> {
    around: Neighbours<'p, 'a>,
    /// No rule needs the values of plain DDL, and even a password's hash is better not kept.
    keeps_hashes: bool,
    items: Vec<Item<'a>>,
    slots: Vec<Slot>,
    terms: Vec<Term>,
    pinned: Vec<u32>,
    array_parameters: Vec<u32>,
    group: Group,
    outer: Vec<Group>,
}

impl<'a> Pass<'_, 'a> {
    /// Handles the lexeme at `at`, and returns how many it used.
    fn step(&mut self, at: usize) -> usize {
        let lexeme = self.around.lexemes[at];
        match lexeme.kind {
            Kind::Number(index) if self.around.takes_syntax_number(at, self.group.clause) => {
                // Even if this one is a value, the next text may have syntax in its place.
                self.pinned.push(index);
                if lexeme.text.len() > 5 || !lexeme.text.iter().all(u8::is_ascii_digit) {
                    return self.value(at, SlotKind::Number, Origin::Literal(index));
                }
                self.items.push(Item::Verbatim(lexeme.text));
            }
            Kind::Number(index) => return self.value(at, SlotKind::Number, Origin::Literal(index)),
            // Both servers join adjacent strings.
            Kind::String(_) if matches!(self.around.kind(at.wrapping_sub(1)), Some(Kind::String(_))) => {}
            Kind::String(index) if self.around.is_array_literal(at) => {
                return self.value(at, SlotKind::String, Origin::ArrayLiteral(index));
            }
            Kind::String(index) => return self.value(at, SlotKind::String, Origin::Literal(index)),
            Kind::Parameter(index) => {
                self.array_parameters.extend(self.around.is_array_literal(at).then_some(index));
                return self.value(at, SlotKind::Parameter(index), Origin::Parameter(index));
            }
            Kind::Word | Kind::QuotedName if self.around.is_hidden_name(at) => {
                return self.value(at, SlotKind::Name, Origin::Constant(Value::UNKNOWN));
            }
            Kind::Word => return self.word(at),
            Kind::QuotedName => {
                self.items.push(Item::Name { lexeme, is_table: self.around.is_table(at, self.group.clause) })
            }
            Kind::Symbol => return self.symbol(at),
            Kind::Variable | Kind::Unterminated => self.items.push(Item::Verbatim(lexeme.text)),
        }
        1
    }

    fn value(&mut self, at: usize, kind: SlotKind, origin: Origin) -> usize {
        let role = match &self.items[..] {
            _ if self.group.clause == Clause::RowCounts => Role::RowCount,
            [.., Item::Slot, Item::Symbol(b"=" | b"<>" | b"<" | b"<=" | b">" | b">=")] => Role::ComparedWithPrevious,
            _ => Role::Plain,
        };
        let starts_cell =
            self.group.clause == Clause::InsertedRow && matches!(self.items.last(), Some(Item::Symbol(b"(" | b",")));
        let origin = if self.keeps_hashes { origin } else { Origin::Constant(Value::UNKNOWN) };
        // No rule needs the items of inserted rows, and a bulk load has many.
        let outermost = self.outer.get(1).unwrap_or(&self.group);
        let is_item = outermost.clause != Clause::InsertedRow;
        self.terms.push(Term { slot: self.slots.len() as u32, origin, role, is_item });
        self.slots.push(Slot { at: 0, kind, items: 1 });
        self.items.push(Item::Slot);
        // Drivers cast a value but not a NULL, which would split an INSERT by which of its columns are set.
        let cast = starts_cell && self.around.near(at, 1, &["::"]) && self.around.near(at, 3, &[",", ")"]);
        if cast { 3 } else { 1 }
    }

    fn word(&mut self, at: usize) -> usize {
        let lexeme = self.around.lexemes[at];
        let Some(keyword) = self.around.keyword(at, self.group.clause) else {
            if !self.around.is_introducer(at) {
                self.items.push(Item::Name { lexeme, is_table: self.around.is_table(at, self.group.clause) });
            }
            return 1;
        };
        if let Some(constant) = self.around.constant(at, keyword) {
            return self.value(at, SlotKind::Keyword, Origin::Constant(constant.value));
        }
        let clause = self.around.clause_after(at, keyword, self.group.clause);
        // Inside IN (...) or ARRAY[...] these words belong to an item, unless they start a subquery.
        let stays_list = self.group.clause == Clause::List && !matches!(keyword, "SELECT" | "VALUES" | "TABLE");
        if (clause != self.group.clause || clause == Clause::Rows) && !stays_list {
            if self.group.clause == Clause::Rows {
                self.end_list_item();
            }
            self.group = Group { clause, ..Group::default() };
        }
        self.items.push(Item::Keyword(keyword));
        if clause == Clause::Rows {
            self.group.current = self.mark();
        }
        1
    }

    fn symbol(&mut self, at: usize) -> usize {
        let text = self.around.lexemes[at].text;
        match (text, self.around.kind(at + 1)) {
            (b"-" | b"+", Some(Kind::Number(index))) if self.expects_operand() => {
                let origin = if text == b"-" { Origin::NegatedLiteral(index) } else { Origin::Literal(index) };
                return 1 + self.value(at + 1, SlotKind::Number, origin);
            }
            (b"(" | b"[", _) => {
                let clause = self.around.clause_inside(at, self.group.clause, self.outer.is_empty());
                self.items.push(Item::Symbol(text));
                let inner = Group { clause, current: self.mark(), kept: Vec::new() };
                self.outer.push(std::mem::replace(&mut self.group, inner));
            }
            (b")" | b"]", _) => {
                self.end_list_item();
                self.group = self.outer.pop().unwrap_or_default();
                self.items.push(Item::Symbol(text));
            }
            (b",", _) => {
                self.end_list_item();
                self.items.push(Item::Symbol(text));
                self.group.current = self.mark();
                // MySQL's function VALUES(column) is followed by no further row.
                if self.group.clause == Clause::Rows && !self.around.near(at, 1, &["(", "ROW"]) {
                    self.group = Group::default();
                }
            }
            (b"!=", _) => self.items.push(Item::Symbol(b"<>")),
            (b"||", _) if !self.around.syntax.pipes_as_concat => self.items.push(Item::Keyword("OR")),
            (b"&&", _) if !self.around.syntax.is_postgres() => self.items.push(Item::Keyword("AND")),
            _ => self.items.push(Item::Symbol(text)),
        }
        1
    }

    fn expects_operand(&self) -> bool {
        match self.items.last() {
            Some(Item::Symbol(symbol)) => !matches!(*symbol, b")" | b"]"),
            Some(Item::Keyword(keyword)) => expects_operand(keyword),
            last => last.is_none(),
        }
    }

    fn mark(&self) -> Mark {
        Mark { item: self.items.len(), slot: self.slots.len(), term: self.terms.len() }
    }

    /// Drops the list item that just ended if an earlier one reads the same, and gives that one its values.
    fn end_list_item(&mut self) {
        /// Keeps a list of items that all differ from taking quadratic time.
        const RECENT: usize = 16;
        if !matches!(self.group.clause, Clause::List | Clause::Rows) {
            return;
        }
        let start = self.group.current;
        let mut recent = self.group.kept.iter().rev().take(RECENT);
        match recent.find(|(kept, _)| self.items[kept.clone()] == self.items[start.item..]) {
            Some(&(_, first_slot)) => {
                for term in &mut self.terms[start.term..] {
                    term.slot -= (start.slot - first_slot) as u32;
                }
                self.slots.truncate(start.slot);
                self.items.truncate(start.item - 1); // With the comma before it.
            }
            None => self.group.kept.push((start.item..self.items.len(), start.slot)),
        }
    }
}
