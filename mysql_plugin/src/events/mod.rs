//! The events of both servers as one type, and what each server's order of them means.

mod batch;
mod mariadb;
mod mysql;

use crate::connections::State;
use crate::plugin::Scene;
use crate::server::RawText;
use crate::session::Depth;

pub use self::mariadb::Sequence;
pub use self::mysql::{RUNS_PREPARED, TopText};

#[derive(Clone, Copy)]
pub struct Event<'a> {
    pub step: Step,
    pub text: RawText<'a>,
    /// 0 for none.
    pub error: u32,
    pub place: Place,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Start,
    Error,
    End,
}

/// What the server says about which statement an event belongs to.
#[derive(Clone, Copy)]
pub enum Place {
    MySql(Depth),
    MariaDb { query_id: u64, is_prepared: bool },
}

impl State {
    #[inline]
    pub fn follow(&mut self, scene: Scene, event: Event) {
        self.events += 1;
        self.interface.forget_snapshots();
        match event.place {
            Place::MySql(depth) => mysql::follow(&mut self.session, &mut self.top_text, scene, event, depth),
            Place::MariaDb { query_id, is_prepared } => {
                self.sequence.follow(&mut self.session, scene, event, query_id, is_prepared);
            }
        }
    }
}
