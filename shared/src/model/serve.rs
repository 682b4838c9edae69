//! "Can an index serve this?", for one predicate.

use super::indexes::IndexShape;
use super::parse::AGAINST;
use super::{Access, Expr, Kind, Predicate, Reach, SourceId, Test};
use crate::capture::{Value, ValueKind};
use crate::engine::Engine;
use crate::schema::{Index, TypeFamily};

const DECIMAL_TYPES: &[&str] = &["decimal", "double", "float", "float4", "float8", "numeric", "real"];
const INTEGER_TYPES: &[&str] = &["signed", "unsigned"];

impl Access<'_> {
    /// How surely an index finds the rows that pass, once the operands are known.
    pub fn support(&self, source: SourceId, predicate: &Predicate) -> Reach {
        if self.converts_subject(predicate) { Reach::Scanned } else { self.support_for_any_type(source, predicate) }
    }

    /// The same, if the operands had the subject's type.
    pub fn support_for_any_type(&self, source: SourceId, predicate: &Predicate) -> Reach {
        // MySQL refuses MATCH without a FULLTEXT index.
        if predicate.condition.is_operator(&[AGAINST]) || predicate.subject.is_operator(&[AGAINST]) {
            return Reach::Anchored;
        }
        let supports = self.usable(source).map(|(index, shape)| self.support_of(index, shape, predicate));
        supports.max().unwrap_or(Reach::Scanned)
    }

    /// Those that the planner may use here: valid, visible, and with their predicate implied.
    pub fn usable_indexes(&self, source: SourceId) -> impl Iterator<Item = &Index> {
        self.usable(source).map(|(index, _)| index)
    }

    /// Whether a usable B-tree has these keys first, and then `last`. The first ones may come in any order.
    pub fn has_index_on(&self, source: SourceId, first: &[&Expr], last: &Expr) -> bool {
        self.usable(source).filter(|(index, _)| index.method == "btree").any(|(_, shape)| {
            let is_skipped = |place: &usize| first.iter().any(|key| shape.has_key(*place, key));
            let skipped = (0..shape.keys.len()).take_while(is_skipped).count();
            (0..=skipped).any(|place| shape.has_key(place, last)) && (first.is_empty() || skipped > 0)
        })
    }

    pub(super) fn usable(&self, source: SourceId) -> impl Iterator<Item = (&Index, &IndexShape)> {
        let refused = self.query.planner_refuses(source);
        self.query.indexes_of(source).filter(move |(index, shape)| {
            !index.unusable && (shape.predicate.is_none() || (!refused && self.query.implies(source, shape)))
        })
    }

    fn support_of(&self, index: &Index, shape: &IndexShape, predicate: &Predicate) -> Reach {
        let subject = self.as_rewritten(predicate.subject);
        let in_order = matches!(index.method.as_str(), "btree" | "hash");
        let places = if in_order { 1 } else { shape.keys.len() };
        let Some(place) = (0..places).find(|&place| shape.has_key(place, subject)) else {
            let mut keys = shape.keys.iter().take(places).flatten();
            return Reach::maybe_if(keys.any(|key| self.may_mean(key, subject, index, predicate)));
        };
        let is_trigram = index.keys[place]
            .operator_class
            .as_ref()
            .is_some_and(|class| class.contains("trgm") || class.contains("bigm"));
        let pattern = || self.pattern_start(predicate.operands[0]);
        match (index.method.as_str(), predicate.test) {
            ("fulltext", _) => Reach::Scanned,
            ("btree" | "hash", Test::Equal | Test::List)
            | ("btree", Test::Range | Test::Null | Test::Truth | Test::Function) => Reach::Anchored,
            ("btree" | "spgist", Test::Like { ignores_case: false }) if self.is_text(subject) => {
                pattern().map_or(Reach::Maybe, |start| Reach::anchored_if(!start.starts_with_wildcard()))
            }
            ("btree" | "spgist", Test::Regexp { ignores_case: false }) => {
                pattern().map_or(Reach::Maybe, |start| Reach::anchored_if(start.starts_with_caret()))
            }
            ("btree", Test::Operator) => Reach::maybe_if(predicate.condition.is_operator(&["^@", "similar"])),
            ("btree" | "hash", _) => Reach::Scanned,
            (_, Test::Like { .. } | Test::Regexp { .. }) => Reach::anchored_if(is_trigram),
            (_, Test::Operator) => Reach::Anchored,
            _ => Reach::Maybe,
        }
    }

    /// An index that may serve although its key does not read like the subject.
    fn may_mean(&self, key: &Expr, subject: &Expr, index: &Index, predicate: &Predicate) -> bool {
        let shares_column = || key.columns().any(|column| subject.columns().any(|own| own == column));
        // MySQL prints JSON expressions, casts and dates in ways of its own.
        let is_plain =
            |expr: &Expr| expr.walk().all(|part| part.column().is_some() || part.is_call(&["lower", "upper", "trim"]));
        let is_expression = |expr: &Expr| expr.column().is_none();
        let is_json = |expr: &Expr| expr.columns().any(|column| self.family(column) == Some(TypeFamily::Json));
        key.has_opaque()
            || (predicate.test == Test::Function
                && !["btree", "hash", "fulltext"].contains(&index.method.as_str())
                && shares_column())
            || (!self.query.server.engine.is_postgres()
                && is_expression(key)
                && shares_column()
                && (is_json(key) || (is_expression(subject) && !is_plain(key) && !is_plain(subject))))
    }

    /// MariaDB turns some functions of a column into a range on it.
    fn as_rewritten<'e>(&self, subject: &'e Expr) -> &'e Expr {
        let since = |version| self.query.server.engine == Engine::MariaDb && self.query.server.version >= version;
        let is_date = subject.kind == Kind::Cast("date".into()) || subject.is_call(&["year"]);
        let is_rewritten = (is_date && since(110_100)) || (subject.is_call(&["upper"]) && since(110_300));
        subject.args.first().filter(|column| is_rewritten && column.column().is_some()).unwrap_or(subject)
    }

    /// The value that a pattern starts with, through concatenation, casts and changes of case.
    pub fn pattern_start(&self, pattern: &Expr) -> Option<Value> {
        if pattern.is_call(&["concat", "upper", "lower", "unaccent"])
            || pattern.is_operator(&["||"])
            || matches!(pattern.kind, Kind::Cast(_) | Kind::Collate)
        {
            let mut starts = pattern.args.iter().map(|part| self.pattern_start(part));
            starts.find(|start| !start.is_some_and(Value::is_blank))?
        } else if let ([text, replaced, _], true) = (&*pattern.args, pattern.is_call(&["replace"])) {
            // Hibernate doubles the backslashes this way. Others escape the wildcards.
            self.pattern_start(text)
                .filter(|_| replaced.value(self.values).is_some_and(|part| !part.starts_with_wildcard()))
        } else {
            pattern.value(self.values)
        }
    }

    fn family(&self, column: super::ColumnRef) -> Option<TypeFamily> {
        self.query.column(self.query.origin(column)).map(|column| column.family)
    }

    fn is_text(&self, subject: &Expr) -> bool {
        let family = subject.column().and_then(|column| self.family(column));
        !matches!(family, Some(TypeFamily::Integer | TypeFamily::Decimal | TypeFamily::Temporal))
    }

    /// Whether the server converts the subject, a column, to the other side's type for each row.
    pub fn converts_subject(&self, predicate: &Predicate) -> bool {
        let Some(own) = predicate.subject.column().and_then(|column| self.query.column(column)) else { return false };
        let output = predicate.subquery.and_then(|(block, place)| self.query[block].outputs.get(place));
        let mut others = predicate.operands.iter().copied().chain(output.map(|output| &output.expr));
        matches!(predicate.test, Test::Equal | Test::List | Test::Range)
            && others.any(|other| match (self.query.server.engine.is_postgres(), own.family, self.family_of(other)) {
                (true, TypeFamily::Integer, Some(TypeFamily::Decimal)) => true,
                (
                    false,
                    TypeFamily::Text | TypeFamily::Binary,
                    Some(TypeFamily::Integer | TypeFamily::Decimal | TypeFamily::Boolean),
                ) => true,
                (false, TypeFamily::Text, Some(TypeFamily::Text)) => {
                    let theirs = other
                        .column()
                        .and_then(|column| self.query.column(self.query.origin(column))?.charset.as_deref());
                    own.charset.as_deref() == Some("latin1")
                        && theirs.is_some_and(|charset| charset.starts_with("utf8"))
                }
                _ => false,
            })
    }

    fn family_of(&self, expr: &Expr) -> Option<TypeFamily> {
        match &expr.kind {
            Kind::Column(column) => self.family(*column),
            Kind::Cast(name) if DECIMAL_TYPES.contains(&name.trim_end_matches("()")) => Some(TypeFamily::Decimal),
            Kind::Cast(name) if INTEGER_TYPES.contains(&name.as_str()) => Some(TypeFamily::Integer),
            Kind::Array => expr.args.iter().find_map(|item| self.family_of(item)),
            Kind::Slot(_) => match expr.value(self.values)?.kind() {
                ValueKind::Boolean => Some(TypeFamily::Boolean),
                ValueKind::Integer => Some(TypeFamily::Integer),
                ValueKind::Decimal => Some(TypeFamily::Decimal),
                _ => None,
            },
            _ => None,
        }
    }
}
