//! Replaces values with slots and shortens lists, in one pass over the lexemes.

use std::ops::Range;

use super::keywords::{MYSQL_TABLE_NAMES, expects_operand, reserved};
use super::lexer::{Kind, Lexeme, lex};
use super::recipe::{Origin, Role, Term};
use super::render::{Item, render};
use super::{Class, Input, Operation, Recipe, Shape, Skim, Slot, SlotKind, Syntax, Value, ValueKey, class};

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
        let Normalised { shape, recipe } = normalise(text.as_bytes(), Source::Client, syntax);
        let (mut skim, mut values, key) = (Skim::default(), Vec::new(), ValueKey::default());
        skim.read(text.as_bytes(), Source::Client, syntax, key);
        recipe.values(
            &skim.literals,
            |index| parameters.get(index).copied().unwrap_or(Input::UNKNOWN),
            key,
            &mut values,
        );
        (shape, values)
    }
}

pub fn normalise(text: &[u8], source: Source, syntax: &Syntax) -> Normalised {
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
        syntax,
        lexemes,
        class,
        operation,
        keeps_hashes: class != Class::SchemaChange || lexemes.iter().any(|lexeme| lexeme.is("SELECT")),
        items: Vec::with_capacity(lexemes.len().min(1024)),
        slots: Vec::new(),
        terms: Vec::new(),
        pinned: Vec::new(),
        group: Group::default(),
        outer: Vec::new(),
    };
    pass.items.extend(expression.map(|_| Item::Keyword("SELECT")));
    let mut at = 0;
    while at < lexemes.len() {
        at += pass.step(at);
    }
    pass.end_list_item();

    let Pass { items, mut slots, mut terms, pinned, .. } = pass;
    let rendered = render(&items, &mut slots, broken, syntax);
    terms.retain(|term| (term.slot as usize) < slots.len());
    terms.sort_by_key(|term| term.slot);
    for (slot, terms) in slots.iter_mut().zip(terms.chunk_by(|a, b| a.slot == b.slot)) {
        slot.items = terms.len() as u32;
    }
    let recipe = Recipe::new(terms, pinned);
    let (fingerprint, text, truncated) = (rendered.fingerprint, rendered.text, rendered.truncated);
    Normalised { shape: Shape { server: syntax.server, fingerprint, text, class, operation, slots, truncated }, recipe }
}

/// As in `'O'Brien'`.
fn is_glued_to_string(string: &Lexeme, word: &Lexeme) -> bool {
    matches!(string.kind, Kind::String(_)) && word.kind == Kind::Word && string.start + string.text.len() == word.start
}

/// What the lexemes at one depth of brackets are part of.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Clause {
    #[default]
    Other,
    Tables,
    /// ORDER BY, GROUP BY or DISTINCT ON, where a bare number names a column.
    Positions,
    RowCounts,
    /// The items of IN or ARRAY.
    List,
    /// The rows after VALUES.
    Rows,
    /// The cells of one row of an INSERT.
    InsertedRow,
    TypeModifiers,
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
    syntax: &'p Syntax,
    lexemes: &'p [Lexeme<'a>],
    class: Class,
    operation: Operation,
    /// No rule needs the values of plain DDL, and even a password's hash is better not kept.
    keeps_hashes: bool,
    items: Vec<Item<'a>>,
    slots: Vec<Slot>,
    terms: Vec<Term>,
    pinned: Vec<u32>,
    group: Group,
    outer: Vec<Group>,
}

impl<'a> Pass<'_, 'a> {
    /// Whether the lexeme `offset` away from `at` is one of these.
    fn near(&self, at: usize, offset: isize, texts: &[&str]) -> bool {
        self.lexemes.get(at.wrapping_add_signed(offset)).is_some_and(|lexeme| lexeme.is_any(texts))
    }

    fn kind(&self, at: usize) -> Option<Kind> {
        self.lexemes.get(at).map(|lexeme| lexeme.kind)
    }

    /// Handles the lexeme at `at`, and returns how many it used.
    fn step(&mut self, at: usize) -> usize {
        let lexeme = self.lexemes[at];
        match lexeme.kind {
            Kind::Number(index) if self.is_syntax_number(at) => {
                self.pinned.push(index);
                self.items.push(Item::Verbatim(lexeme.text));
            }
            Kind::Number(index) => return self.value(at, SlotKind::Number, Origin::Literal(index)),
            // Both servers join adjacent strings.
            Kind::String(_) if matches!(self.kind(at.wrapping_sub(1)), Some(Kind::String(_))) => {}
            Kind::String(index) => return self.value(at, SlotKind::String, Origin::Literal(index)),
            Kind::Parameter(index) => return self.value(at, SlotKind::Parameter(index), Origin::Parameter(index)),
            Kind::Word | Kind::QuotedName if self.is_hidden_name(at) => {
                return self.value(at, SlotKind::Name, Origin::Constant(Value::UNKNOWN));
            }
            Kind::Word => return self.word(at),
            Kind::QuotedName => self.items.push(Item::Name { lexeme, is_table: self.is_table(at) }),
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
        self.terms.push(Term { slot: self.slots.len() as u32, origin, role });
        self.slots.push(Slot { at: 0, kind, items: 1 });
        self.items.push(Item::Slot);
        // Drivers cast a value but not a NULL, which would split an INSERT by which of its columns are set.
        let cast = starts_cell && self.near(at, 1, &["::"]) && self.near(at, 3, &[",", ")"]);
        if cast { 3 } else { 1 }
    }

    fn is_syntax_number(&self, at: usize) -> bool {
        let digits = self.lexemes[at].text;
        let ends_item = self.kind(at + 1).is_none_or(|next| next == Kind::Word) || self.near(at, 1, &[",", ")", ";"]);
        let is_position = self.group.clause == Clause::Positions
            && self.near(at, -1, &["BY", ",", "("])
            && ends_item
            && !self.near(at, 1, &["IN", "IS", "NOT", "BETWEEN", "AND", "OR", "DIV", "MOD", "LIKE"]);
        (is_position || self.group.clause == Clause::TypeModifiers)
            && digits.len() <= 5
            && digits.iter().all(u8::is_ascii_digit)
    }

    /// Names that differ from call to call, and a password written without its quotes.
    fn is_hidden_name(&self, at: usize) -> bool {
        let starts = |words: &[&str]| self.lexemes[0].is_any(words);
        let is_last = at + 1 == self.lexemes.len();
        if self.operation != Operation::Other && !starts(&["DECLARE"]) {
            return self.near(at, -1, &["OF"]) && self.near(at, -2, &["CURRENT"]);
        }
        let about_account = || {
            self.lexemes.iter().take(4).any(|word| word.is_any(&["USER", "ROLE", "GROUP"]))
                || starts(&["GRANT", "CHANGE", "START"])
        };
        let follows_password =
            self.near(at, -1, &["PASSWORD"]) || (self.near(at, -1, &["BY"]) && self.near(at, -2, &["IDENTIFIED"]));
        (at == 1 && starts(&["DECLARE", "PREPARE", "EXECUTE"]) && !self.near(at, 0, &["IMMEDIATE"]))
            || (at > 0 && is_last && starts(&["FETCH", "MOVE", "CLOSE", "DEALLOCATE"]) && !self.near(at, 0, &["ALL"]))
            || (at == 2 && starts(&["DROP"]) && self.near(at, -1, &["PREPARE"]))
            || (follows_password && about_account())
    }

    /// Only in a table's name does MySQL mind the case.
    fn is_table(&self, at: usize) -> bool {
        let start = if self.near(at, -1, &["."]) { at.saturating_sub(2) } else { at };
        self.group.clause == Clause::Tables
            && self.near(start, -1, &["FROM", "JOIN", "UPDATE", "INTO", "TABLE", "IGNORE", ","])
    }

    fn word(&mut self, at: usize) -> usize {
        let lexeme = self.lexemes[at];
        let qualified = self.near(at, -1, &["."]) || self.near(at, 1, &["."]);
        let names_table = |keyword: &str| {
            let is_function = self.near(at, -1, &["FROM"]) && self.near(at, 1, &["("]);
            !self.syntax.is_postgres() && self.is_table(at) && MYSQL_TABLE_NAMES.contains(&keyword) && !is_function
        };
        let Some(keyword) = reserved(lexeme.text).filter(|keyword| !qualified && !names_table(keyword)) else {
            if !self.is_introducer(at) {
                self.items.push(Item::Name { lexeme, is_table: self.is_table(at) });
            }
            return 1;
        };
        if let Some(constant) = self.constant(at, keyword) {
            return self.value(at, SlotKind::Keyword, Origin::Constant(constant.value));
        }
        let clause = match keyword {
            "FROM" | "JOIN" | "UPDATE" | "INTO" | "TABLE" => Clause::Tables,
            "BY" if self.near(at, -1, &["ORDER", "GROUP"]) => Clause::Positions,
            // A column may be named `offset` in MySQL; a count follows the clause's keyword at once.
            "LIMIT" | "OFFSET" | "FETCH" if self.starts_row_count(at) => Clause::RowCounts,
            "VALUES" if self.near(at, 1, &["(", "ROW"]) => Clause::Rows,
            "SELECT" | "WHERE" | "SET" | "ON" | "USING" | "HAVING" | "WINDOW" | "UNION" | "EXCEPT" | "INTERSECT"
            | "FOR" | "RETURNING" => Clause::Other,
            _ if self.group.clause == Clause::Rows => Clause::Other,
            _ => self.group.clause,
        };
        // Inside IN (...) or ARRAY[...] these words belong to an item, unless they start a subquery.
        let stays_list = self.group.clause == Clause::List && !matches!(keyword, "SELECT" | "VALUES" | "TABLE");
        if clause != self.group.clause && !stays_list {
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

    fn starts_row_count(&self, at: usize) -> bool {
        matches!(self.kind(at + 1), Some(Kind::Number(_) | Kind::String(_) | Kind::Parameter(_)))
            || self.near(at, 1, &["(", "FIRST", "NEXT", "CAST"])
    }

    /// MySQL's `_utf8mb4` before a string.
    fn is_introducer(&self, at: usize) -> bool {
        !self.syntax.is_postgres()
            && self.lexemes[at].text.starts_with(b"_")
            && matches!(self.kind(at + 1), Some(Kind::String(_) | Kind::Number(_)))
    }

    /// NULL, TRUE and FALSE where they are values, which a driver could have bound.
    fn constant(&self, at: usize, keyword: &str) -> Option<Input> {
        let constant = match keyword {
            "NULL" if self.class == Class::SchemaChange && !self.near(at, -1, &["=", "<>", "!=", "(", ","]) => {
                return None;
            }
            // SQL/JSON's `NULL ON ERROR` and `ABSENT ON NULL`.
            "NULL" if self.near(at, 1, &["ON"]) && self.near(at, 2, &["EMPTY", "ERROR", "NULL"]) => return None,
            "NULL" if self.near(at, -1, &["ON"]) && self.near(at, -2, &["NULL", "ABSENT"]) => return None,
            "NULL" => Input::NULL,
            "TRUE" | "FALSE" => Input::boolean(keyword == "TRUE"),
            _ => return None,
        };
        let is_test = self.near(at, -1, &["IS"]) || (self.near(at, -1, &["NOT"]) && self.near(at, -2, &["IS"]));
        (!is_test).then_some(constant)
    }

    fn symbol(&mut self, at: usize) -> usize {
        let text = self.lexemes[at].text;
        match (text, self.kind(at + 1)) {
            (b"-" | b"+", Some(Kind::Number(index))) if self.expects_operand() => {
                let origin = if text == b"-" { Origin::NegatedLiteral(index) } else { Origin::Literal(index) };
                return 1 + self.value(at + 1, SlotKind::Number, origin);
            }
            (b"(" | b"[", _) => {
                let clause = self.clause_inside(at);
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
            }
            (b"!=", _) => self.items.push(Item::Symbol(b"<>")),
            (b"||", _) if !self.syntax.pipes_as_concat => self.items.push(Item::Keyword("OR")),
            (b"&&", _) if !self.syntax.is_postgres() => self.items.push(Item::Keyword("AND")),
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

    /// What the bracket at `at` opens.
    fn clause_inside(&self, at: usize) -> Clause {
        const SIZED_TYPES: &[&str] = &[
            "varchar",
            "char",
            "character",
            "varying",
            "numeric",
            "decimal",
            "bit",
            "binary",
            "varbinary",
            "timestamp",
            "timestamptz",
            "datetime",
            "time",
            "float",
            "int",
            "tinyint",
            "bigint",
            "vector",
        ];
        let names_type = self.class == Class::SchemaChange || self.near(at, -2, &["::", "AS", "character"]);
        match self.group.clause {
            _ if self.near(at, -1, &["IN", "ARRAY"]) && !self.near(at, 1, &["WITH"]) => Clause::List,
            _ if self.near(at, -1, &["ON"]) && self.near(at, -2, &["DISTINCT"]) => Clause::Positions,
            _ if names_type && self.near(at, -1, SIZED_TYPES) && !self.near(at, -2, &["DEFAULT", "=", "SELECT"]) => {
                Clause::TypeModifiers
            }
            Clause::List if self.near(at, 0, &["["]) && self.near(at, -1, &["[", ","]) => Clause::List,
            Clause::Rows if self.operation == Operation::Insert && self.outer.is_empty() => Clause::InsertedRow,
            Clause::RowCounts => Clause::RowCounts,
            _ => Clause::Other,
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
