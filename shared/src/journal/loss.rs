//! What a run lacks, and why. It is kept in the header, which can be written when the log cannot.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use super::log::Field;
use super::{Journal, Ref};

/// Why a run lacks something. The numbers are part of the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    Full = 1,
    NoSpace = 2,
    Unreachable = 4,
    Bug = 8,
    SwitchedOff = 16,
    Deleted = 32,
    TableFacts = 64,
}

impl Loss {
    const ALL: [Loss; 7] =
        [Loss::Full, Loss::NoSpace, Loss::Unreachable, Loss::Bug, Loss::SwitchedOff, Loss::Deleted, Loss::TableFacts];

    pub fn explanation(self) -> &'static str {
        match self {
            Loss::Full => "the journal reached its size limit (the setting journal_size)",
            Loss::NoSpace => "the journal could not grow, most likely because the disk is full",
            Loss::Unreachable => "a connection could not open the journal",
            Loss::Bug => "query_audit met an internal error while recording",
            Loss::SwitchedOff => "recording was switched off during the run",
            Loss::Deleted => "the journal's file was deleted during the run",
            Loss::TableFacts => "a table's columns and indexes could not be read from the catalog",
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Losses {
    pub dropped: u64,
    pub causes: Vec<Loss>,
    /// Where the log ended at the first loss and at the last.
    pub first: Ref,
    pub last: Ref,
}

impl Journal {
    /// Notes that `records` are missing here. Some causes have no count.
    #[cold]
    pub fn lose(&self, cause: Loss, records: u64) {
        let here = self.end().0.into();
        let _ = self.field(Field::FirstLoss).compare_exchange(0, here, AcqRel, Relaxed);
        self.field(Field::LastLoss).fetch_max(here, AcqRel);
        self.field(Field::Dropped).fetch_add(records, AcqRel);
        self.field(Field::LossCauses).fetch_or(cause as u64, AcqRel);
    }

    pub fn losses(&self) -> Losses {
        let causes = self.field(Field::LossCauses).load(Acquire);
        Losses {
            dropped: self.field(Field::Dropped).load(Acquire),
            causes: Loss::ALL.into_iter().filter(|&cause| causes & cause as u64 != 0).collect(),
            first: Ref(self.field(Field::FirstLoss).load(Acquire) as u32),
            last: Ref(self.field(Field::LastLoss).load(Acquire) as u32),
        }
    }
}
