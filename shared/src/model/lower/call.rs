//! Calls and casts, in all their spellings.

use sqlparser::ast::{self, Expr as Sql, FunctionArg, FunctionArgExpr, FunctionArgumentClause, FunctionArguments};

use super::Lowering;
use super::names::{idents, span_of_name};
use crate::model::{Expr, Kind, Role, Span};
use crate::schema::TypeFamily;

#[rustfmt::skip]
const AGGREGATES: &[&str] = &[
    "any_value", "array_agg", "avg", "bit_and", "bit_or", "bit_xor", "bool_and", "bool_or", "corr", "count", "covar_pop",
    "covar_samp", "every", "group_concat", "grouping", "json_agg", "json_arrayagg", "json_object_agg", "json_objectagg",
    "jsonb_agg", "jsonb_object_agg", "max", "min", "range_agg", "st_collect", "st_extent", "std", "stddev", "stddev_pop",
    "stddev_samp", "string_agg", "sum", "var_pop", "var_samp", "variance", "xmlagg",
];

/// Each becomes the second, as the catalog spells it in an index.
const SYNONYMS: &[(&str, &str)] = &[
    ("btrim", "trim"),
    ("ceiling", "ceil"),
    ("character_length", "char_length"),
    ("lcase", "lower"),
    ("mid", "substring"),
    ("substr", "substring"),
    ("ucase", "upper"),
];

impl Lowering<'_> {
    pub(super) fn call_like(&mut self, expr: &Sql) -> Expr {
        let call = |name: &str| Kind::Call(name.to_owned());
        match expr {
            Sql::Function(function) => self.function_call(function),
            Sql::Cast { kind, expr, data_type, .. } => self.cast(expr, data_type, *kind != ast::CastKind::DoubleColon),
            Sql::Convert { expr, data_type: Some(data_type), .. } => self.cast(expr, data_type, true),
            Sql::Convert { expr, .. } => self.enclosed(call("convert"), [&**expr]),
            Sql::Extract { field, expr, .. } => {
                self.enclosed(call(&format!("extract {field}").to_lowercase()), [&**expr])
            }
            Sql::Ceil { expr, .. } => self.enclosed(call("ceil"), [&**expr]),
            Sql::Floor { expr, .. } => self.enclosed(call("floor"), [&**expr]),
            Sql::Position { expr, r#in } => self.enclosed(call("position"), [&**expr, r#in]),
            Sql::Substring { expr, substring_from, substring_for, .. } => self.enclosed(
                call("substring"),
                [expr].into_iter().chain(substring_from).chain(substring_for).map(|arg| &**arg),
            ),
            Sql::Trim { expr, trim_what, trim_characters, .. } => {
                let more = trim_what.as_deref().into_iter().chain(trim_characters.iter().flatten());
                self.enclosed(call("trim"), [&**expr].into_iter().chain(more))
            }
            Sql::Overlay { expr, overlay_what, overlay_from, .. } => {
                self.enclosed(call("overlay"), [&**expr, overlay_what, overlay_from])
            }
            Sql::AtTimeZone { timestamp, time_zone } => {
                let args = self.exprs([&**time_zone, timestamp]);
                self.node(call("timezone"), args)
            }
            Sql::Collate { expr, collation } => {
                let operand = self.expr(expr);
                let span = self.hull([operand.span.clone(), span_of_name(&idents(collation))]);
                Expr::new(Kind::Collate, vec![operand], span)
            }
            Sql::CompoundFieldAccess { root, access_chain } => self.element(root, access_chain),
            Sql::IsJson { expr, .. } | Sql::IsNormalized { expr, .. } => {
                let args = self.exprs([&**expr]);
                self.node(Kind::Operator("is".into()), args)
            }
            _ => self.opaque(Vec::new(), 0..0),
        }
    }

    /// Its operands are in brackets, after one word.
    pub(super) fn enclosed<'e>(&mut self, kind: Kind, args: impl IntoIterator<Item = &'e Sql>) -> Expr {
        let args = self.exprs(args);
        let expr = self.node(kind, args);
        if expr.span.is_empty() { expr } else { Expr { span: self.call_around(expr.span.clone()), ..expr } }
    }

    fn call_around(&self, inside: Span) -> Span {
        self.spans.with_previous(self.spans.bracketed(inside))
    }

    fn cast(&mut self, operand: &Sql, data_type: &ast::DataType, is_enclosed: bool) -> Expr {
        let operand = self.expr(operand);
        let ast::DataType::Custom(name, _) = data_type else { return self.opaque(vec![operand], 0..0) };
        let name = idents(name);
        let span = self.hull([operand.span.clone(), span_of_name(&name)]);
        let span = if is_enclosed { self.call_around(span) } else { span };
        let name = name.first().map(|name| name.value.clone()).unwrap_or_default();
        // PostgreSQL only relabels a varchar as text, and its indexes still apply.
        let column = operand.column().and_then(|column| self.query.column(self.query.origin(column)));
        let is_text = column.is_some_and(|column| column.family == TypeFamily::Text);
        if self.is_postgres() && is_text && ["text", "varchar"].contains(&name.as_str()) {
            return Expr { span, ..operand };
        }
        Expr::new(Kind::Cast(name), vec![operand], span)
    }

    /// A subscript, or a field of a composite value.
    fn element(&mut self, root: &Sql, chain: &[ast::AccessExpr]) -> Expr {
        let mut name: Vec<&ast::Ident> = Vec::new();
        if let Sql::Identifier(first) = root {
            let fields = chain.iter().map_while(|access| match access {
                ast::AccessExpr::Dot(Sql::Identifier(field)) => Some(field),
                _ => None,
            });
            name.extend([first].into_iter().chain(fields));
        }
        let mut args = vec![if name.is_empty() { self.expr(root) } else { self.reference(&name) }];
        for access in chain {
            match access {
                ast::AccessExpr::Subscript(ast::Subscript::Index { index }) => args.push(self.expr(index)),
                ast::AccessExpr::Subscript(ast::Subscript::Slice { lower_bound, upper_bound, .. }) => {
                    args.extend(self.exprs(lower_bound.iter().chain(upper_bound)));
                }
                ast::AccessExpr::Dot(_) => {}
            }
        }
        self.node(Kind::Operator("[]".into()), args)
    }

    pub(super) fn arguments(&mut self, args: &[FunctionArg]) -> Vec<Expr> {
        let lowered = args.iter().filter_map(|arg| {
            let (FunctionArg::Named { arg, .. } | FunctionArg::ExprNamed { arg, .. } | FunctionArg::Unnamed(arg)) = arg;
            match arg {
                FunctionArgExpr::Expr(expr) => Some(self.expr(expr)),
                FunctionArgExpr::QualifiedWildcard(name) => {
                    Some(self.whole_row(&idents(name), span_of_name(&idents(name))))
                }
                FunctionArgExpr::Wildcard | FunctionArgExpr::WildcardWithOptions(_) => None,
            }
        });
        lowered.collect()
    }

    fn function_call(&mut self, function: &ast::Function) -> Expr {
        let parts = idents(&function.name);
        let written = parts.last().map(|name| name.value.to_lowercase()).unwrap_or_default();
        let name = SYNONYMS.iter().find(|(other, _)| *other == written).map_or(written, |(_, name)| (*name).to_owned());
        let (mut args, mut sorted_by, mut distinct) = (Vec::new(), Vec::from_iter(&function.within_group), false);
        let mut span = span_of_name(&parts);
        if function.args != FunctionArguments::None {
            span = self.spans.through(span, &["("]);
        }
        match &function.args {
            FunctionArguments::None => {}
            FunctionArguments::Subquery(query) => args.push(self.subquery(Role::Scalar, query, Kind::Subquery, None)),
            FunctionArguments::List(list) => {
                args = self.arguments(&list.args);
                distinct = list.duplicate_treatment == Some(ast::DuplicateTreatment::Distinct);
                for clause in &list.clauses {
                    if let FunctionArgumentClause::OrderBy(keys) = clause {
                        sorted_by.extend(keys);
                    }
                }
            }
        }
        let aggregates = AGGREGATES.contains(&name.as_str())
            || name.starts_with("regr_")
            || name.split('_').skip(1).any(|word| word == "agg")
            || distinct
            || !sorted_by.is_empty()
            || function.filter.is_some();
        args.extend(self.exprs(sorted_by.into_iter().map(|key| &key.expr).chain(function.filter.as_deref())));
        // How MySQL writes a routine's variable into the statements that it reports.
        if let ("name_const", [_, value], false) = (name.as_str(), &args[..], self.is_postgres()) {
            let value = if value.kind == Kind::Collate { &value.args[0] } else { value };
            return Expr { span, ..value.clone() };
        }
        let kind = match (&function.over, name.as_str()) {
            (Some(window), _) => {
                let keys = match window {
                    ast::WindowType::NamedWindow(window) => self.keys_of_window(window),
                    ast::WindowType::WindowSpec(spec) => self.window_spec(spec, &mut args),
                };
                let partitioned = !keys.is_empty();
                self.block().window_keys.push(keys);
                Kind::Window { partitioned, name }
            }
            _ if aggregates => Kind::Aggregate { name, distinct },
            (_, "row") => Kind::Row,
            (_, "date") if args.len() == 1 => Kind::Cast(name),
            (_, "regexp_like") if args.len() >= 2 => Kind::Regexp { ignores_case: true },
            (_, "isnull") if args.len() == 1 => Kind::IsNull,
            _ => Kind::Call(name),
        };
        Expr::new(kind, args, span)
    }

    /// Adds what it partitions and sorts by to `args`, and returns what it partitions by.
    fn window_spec(&mut self, spec: &ast::WindowSpec, args: &mut Vec<Expr>) -> Vec<Expr> {
        let mut keys = self.exprs(&spec.partition_by);
        args.extend(keys.iter().cloned().chain(self.exprs(spec.order_by.iter().map(|key| &key.expr))));
        keys.extend(spec.window_name.iter().flat_map(|base| self.keys_of_window(base)));
        keys
    }

    fn keys_of_window(&mut self, window: &ast::Ident) -> Vec<Expr> {
        let named = self.scope().windows.iter().find(|(name, _)| *name == window.value.to_lowercase());
        named.map(|(_, keys)| keys.clone()).unwrap_or_default()
    }

    pub(super) fn named_window(&mut self, ast::NamedWindowDefinition(name, definition): &ast::NamedWindowDefinition) {
        let mut used = Vec::new();
        let keys = match definition {
            ast::NamedWindowExpr::NamedWindow(base) => self.keys_of_window(base),
            ast::NamedWindowExpr::WindowSpec(spec) => self.window_spec(spec, &mut used),
        };
        self.block().other.extend(used);
        self.scope().windows.push((name.value.to_lowercase(), keys));
    }
}

/// MySQL's `->` and `->>`, as the calls that an index's definition has for them.
pub(super) fn json_arrow(expr: Expr) -> Expr {
    let extracted = || Expr { kind: Kind::Call("json_extract".into()), ..expr.clone() };
    if expr.is_operator(&["->"]) {
        extracted()
    } else if expr.is_operator(&["->>"]) {
        Expr::new(Kind::Call("json_unquote".into()), vec![extracted()], expr.span.clone())
    } else {
        expr
    }
}
