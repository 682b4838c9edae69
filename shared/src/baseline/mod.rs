//! `query_audit.baseline.json`: the findings that a team has acknowledged, and each test's counts.
//!
//! It holds no time, no database's name and nothing that depends on the order of the tests, so the same code gives the
//! same bytes on every machine.

mod store;

use std::collections::BTreeMap;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

pub use store::{Loaded, acknowledged_ids, load, set};

use crate::json_file::JsonFile;
use crate::rows::{BaselineRow, Counts};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    pub format: u64,
    pub findings: Vec<BaselineRow>,
    pub tests: BTreeMap<Rc<str>, Counts>,
}

impl JsonFile for Baseline {
    const NAME: &str = "baseline";
    const MAX_BYTES: usize = 64 << 20;

    fn format(&self) -> u64 {
        self.format
    }

    fn check(&self) -> Result<(), String> {
        let bad = self.findings.iter().find(|entry| entry.number().is_none());
        bad.map_or(Ok(()), |entry| Err(format!("the id {:?} is not 16 hex digits", entry.id)))
    }
}

impl BaselineRow {
    /// Its `id`, as the audit has it.
    pub(crate) fn number(&self) -> Option<u64> {
        u64::from_str_radix(&self.id, 16).ok().filter(|_| self.id.len() == 16)
    }
}
