//! The SQL functions that PostgreSQL inlines. Each call is replaced by the body, with its arguments for the parameters.

use std::rc::Rc;

use super::{Compiled, Compiler, FrameId, Text};
use crate::capture::{SlotKind, Token};
use crate::model::{ColumnRef, Expr, Kind, Output, Query, SourceKind};
use crate::statement::{Body, BoundTable};
use crate::tenancy::protection::column_named;

pub(super) struct Function<'a> {
    body: &'a Body,
    name: &'a str,
    parameters: Vec<&'a str>,
    is_variadic: bool,
    query: Query,
}

/// One call of a function.
pub(super) struct Call<'a> {
    function: &'a Function<'a>,
    /// The frame that its arguments are in.
    caller: FrameId,
    /// For each parameter, unless it is left to its default.
    arguments: Vec<Option<Expr>>,
}

impl<'a> Function<'a> {
    /// None unless the routine's title lists its parameters, as in `function f(wanted, $2, VARIADIC rest)`.
    pub fn of(body: &'a Body, tables: &[BoundTable]) -> Option<Function<'a>> {
        let (name, list) = body.routine.strip_prefix("function ")?.strip_suffix(')')?.rsplit_once('(')?;
        let parameters = list.split_terminator(", ").map(|name| name.trim_start_matches("VARIADIC ")).collect();
        let query = Query::build(&body.statement.shape, tables, &[]).ok().filter(|query| query.root().is_some())?;
        Some(Function { body, name, parameters, is_variadic: list.contains("VARIADIC "), query })
    }

    fn place_of(&self, parameter: &str) -> Option<usize> {
        self.parameters.iter().position(|own| own.eq_ignore_ascii_case(parameter))
    }

    /// None if they do not fit, as those of another function of its name may not.
    fn bind(&self, arguments: &[(&[Token], &Expr)]) -> Option<Vec<Option<Expr>>> {
        let mut bound = vec![None; self.parameters.len()];
        for (place, &(tokens, argument)) in arguments.iter().enumerate() {
            let place = match tokens {
                [name, sign, ..] if sign.is_any(&["=>", ":="]) => self.place_of(&name.text)?,
                _ if self.is_variadic && place + 1 == bound.len() && !tokens[0].is("VARIADIC") => {
                    let mut array = argument.clone();
                    (array.kind, array.args) =
                        (Kind::Array, arguments[place..].iter().map(|own| own.1.clone()).collect());
                    bound[place] = Some(array);
                    break;
                }
                _ => place,
            };
            *bound.get_mut(place)? = Some(argument.clone());
        }
        Some(bound)
    }
}

impl<'a> Compiler<'a> {
    /// Once the frame has all of its sources, which the arguments may refer to.
    pub(super) fn calls(&mut self, frame: FrameId) -> Compiled {
        let (functions, text, block) =
            (&self.definitions.functions, self.frames[frame].text.clone(), self.frames[frame].block);
        let may_call = text.query.sources_of(block).any(|source| matches!(source.kind, SourceKind::Unknown));
        if functions.is_empty() || !may_call {
            return Ok(());
        }
        // The model has a table function's arguments, but not its name, nor which of them are whose.
        let tokens = text.shape.tokens();
        self.spend(tokens.len() / 16)?;
        for at in (1..tokens.len()).filter(|&at| tokens[at].is("(")) {
            let is_named = |function: &&Function| tokens[at - 1].text.eq_ignore_ascii_case(function.name);
            let named: Vec<_> = functions.iter().filter(is_named).filter(|own| !self.is_inside(frame, own)).collect();
            let Some(arguments) = named.first().and_then(|_| arguments(&tokens[at + 1..], &block.other)) else {
                continue;
            };
            let is_exact = |function: &&Function| function.parameters.len() == arguments.len();
            let has_exact = named.iter().any(is_exact);
            for function in named.into_iter().filter(|function| is_exact(function) || !has_exact) {
                let Some(arguments) = function.bind(&arguments) else { continue };
                self.inline(Call { function, caller: frame, arguments })?;
            }
        }
        Ok(())
    }

    fn inline(&mut self, call: Call<'a>) -> Compiled {
        let (Function { body, query, .. }, position) = (call.function, self.frames[call.caller].position.walled());
        let (literals, routine) = (self.literals(&body.values), Some(body.routine.as_str()));
        let text = Text { literals, routine, call: Some(call), ..Text::new(query, &body.statement.shape) };
        let own = self.frame(&Rc::new(text), &query.blocks[0], None, position)?;
        self.fill(own, None)
    }

    /// A function that calls its own name calls another of that name.
    fn is_inside(&self, frame: FrameId, function: &Function) -> bool {
        let call_of = |frame: FrameId| self.frames[frame].text.call.as_ref();
        let mut calls = std::iter::successors(call_of(frame), |call| call_of(call.caller));
        calls.any(|call| std::ptr::eq(call.function, function))
    }

    /// What the caller gives for a parameter or for a field of one, and the frame where it does.
    pub(super) fn argument(&self, frame: FrameId, parameter: &Expr) -> Option<(FrameId, Expr)> {
        let text = &self.frames[frame].text;
        let Call { function, caller, arguments } = text.call.as_ref()?;
        let (place, field) = match &parameter.kind {
            Kind::Slot(slot) => match text.shape.slots[*slot].kind {
                SlotKind::Parameter(number) => (number as usize, None),
                _ => return None,
            },
            Kind::Variable(name) => {
                let parts: Vec<_> = name.split('.').collect();
                let is_qualified = parts[0].eq_ignore_ascii_case(function.name)
                    && parts.get(1).is_some_and(|next| function.place_of(next).is_some());
                let parts = &parts[usize::from(is_qualified)..];
                (function.place_of(parts[0])?, parts.get(1).copied())
            }
            _ => return None,
        };
        let argument = arguments.get(place)?.clone()?;
        match field {
            None => Some((*caller, argument)),
            Some(field) => self.field(*caller, argument, field),
        }
    }

    /// None for a field of a value, which is a value too.
    fn field(&self, frame: FrameId, mut row: Expr, field: &str) -> Option<(FrameId, Expr)> {
        if let Some((caller, argument)) = self.argument(frame, &row) {
            return self.field(caller, argument, field);
        }
        let query = self.query(frame);
        if let (Kind::Cast(to), [Expr { kind: Kind::WholeRow(source), .. }]) = (&row.kind, &*row.args)
            && query[*source].table().is_some_and(|table| to.eq_ignore_ascii_case(&table.name))
        {
            return self.field(frame, row.args[0].clone(), field);
        }
        if let Kind::WholeRow(source) = row.kind {
            // A derived table's row is converted by position, so only the names that a star gives can be trusted.
            let is_field = |output: &Output| output.starred && output.name.as_deref() == Some(field);
            let index = match query[source].kind {
                SourceKind::Table(ref table) => column_named(table, field),
                SourceKind::Derived(block) => query[block].outputs.iter().position(is_field),
                SourceKind::Unknown => None,
            };
            if let Some(index) = index {
                return Some((frame, Expr::of_column(ColumnRef { source, index })));
            }
        }
        let is_value = row.is_value();
        row.kind = Kind::Opaque;
        (!is_value).then_some((frame, row))
    }

    /// Whether a parameter that is used as an array is given as a string, whose items are not recorded.
    pub(super) fn is_array_in_string(&self, frame: FrameId, array: &Expr) -> bool {
        if let Kind::Cast(_) = array.kind {
            return self.is_array_in_string(frame, &array.args[0]);
        }
        self.argument(frame, array).is_some_and(|(caller, argument)| {
            let slots = &self.frames[caller].text.shape.slots;
            argument.slot().is_some_and(|slot| slots[slot].kind == SlotKind::String)
                || self.is_array_in_string(caller, &argument)
        })
    }
}

/// Those that `tokens` start with, each with its own tokens. None unless all are among `candidates`,
/// and for a call with a subquery in it, which the planner does not inline.
fn arguments<'t>(tokens: &'t [Token], candidates: &'t [Expr]) -> Option<Vec<(&'t [Token], &'t Expr)>> {
    let (mut depth, mut start, mut found) = (0, 0, Vec::new());
    for (at, token) in tokens.iter().enumerate().take_while(|(_, token)| !token.is("SELECT")) {
        if depth == 0 && token.is_any(&[",", ")"]) {
            if let own @ [first, ..] = &tokens[start..at] {
                let is_own = |part: &&Expr| first.span.start <= part.span.start && part.span.end <= token.span.start;
                found.push((own, candidates.iter().flat_map(Expr::walk).find(is_own)?));
            }
            if token.is(")") {
                return Some(found);
            }
            start = at + 1;
        }
        depth += i32::from(token.is_any(&["(", "["])) - i32::from(token.is_any(&[")", "]"]));
    }
    None
}
