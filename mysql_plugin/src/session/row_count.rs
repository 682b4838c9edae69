//! Counts the rows of a client's statement. Before 11.4, MariaDB doubles its count of the rows sent so far each time
//! that a function or trigger returns, so five rows may count as 31.

use std::collections::HashMap;

use query_audit_shared::capture::{Fingerprint, Operation, Shape};
use query_audit_shared::engine::Engine;

use crate::server::Thd;

#[derive(Clone, Copy, Default, PartialEq)]
enum Method {
    #[default]
    RowsSent,
    FoundRows,
    /// Doubling cannot give less than two.
    AtMostOne,
}

#[derive(Default)]
pub struct RowCounter {
    miscounted: HashMap<Fingerprint, Method>,
    /// For the client's statement that is running.
    method: Method,
}

impl RowCounter {
    /// For a statement that may run a function or a trigger.
    pub fn note_routines(&mut self, shape: &Shape) {
        if shape.server.engine == Engine::MariaDb && shape.server.version < 110_400 {
            // FOUND_ROWS() also counts the rows that these leave out.
            let skips_rows = shape.tokens().iter().any(|token| token.is_any(&["LIMIT", "OFFSET", "FETCH"]));
            let is_found = shape.operation == Operation::Select && !skips_rows;
            self.miscounted.insert(shape.fingerprint, if is_found { Method::FoundRows } else { Method::AtMostOne });
        }
    }

    #[inline]
    pub fn start(&mut self, shape: &Shape, is_nested: bool) {
        if self.miscounted.is_empty() {
            return;
        }
        match self.miscounted.get(&shape.fingerprint) {
            method if !is_nested => self.method = method.copied().unwrap_or_default(),
            Some(_) if self.method == Method::RowsSent => self.method = Method::AtMostOne,
            _ => {}
        }
    }

    /// The rows that the statement which has just succeeded sent, or else those that it changed.
    #[inline]
    pub fn rows(&self, thd: Thd) -> Option<u64> {
        match (self.method, thd.rows_sent()?) {
            (Method::FoundRows, _) => thd.rows_found(),
            (_, 0) => thd.rows_changed(),
            (Method::AtMostOne, 2..) => None,
            (_, sent) => Some(sent),
        }
    }
}
