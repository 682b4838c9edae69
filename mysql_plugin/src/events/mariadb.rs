//! MariaDB tells of a text before it is parsed, and does not say whether a statement is nested. The end of a plain
//! statement comes after the client has the answer. A batch has one start, and an end for each statement.

use query_audit_shared::capture::Source;

use super::batch::Batch;
use super::{Event, Step};
use crate::plugin::Scene;
use crate::server::RawText;
use crate::session::{Arrival, Depth, NEEDS_PREPARING_AGAIN, Session};

#[derive(Default)]
pub struct Sequence {
    /// The statements that it runs have other ids. The later statements of a batch have unknown ones.
    top_id: u64,
    /// EXECUTE may end twice, and an error may follow a statement's end. A ping ends with the id that the next
    /// statement will get, so that statement's start clears this.
    ended_id: u64,
    /// The client's latest statement was a prepared one.
    is_prepared: bool,
    batch: Option<Batch>,
}

impl Sequence {
    #[inline]
    pub fn follow(&mut self, session: &mut Session, scene: Scene, event: Event, id: u64, is_prepared: bool) {
        let Event { text, error, .. } = event;
        match event.step {
            Step::Start if is_prepared => {
                // Some versions, such as 11.4.5, tell of no end for the attempt that found the statement outdated.
                if self.is_prepared && session.is_running() {
                    session.end(scene, text, NEEDS_PREPARING_AGAIN, Depth::Top);
                }
                (self.top_id, self.ended_id, self.is_prepared) = (id, 0, true);
                session.start(scene, text, Arrival::Prepared, Depth::Top);
            }
            Step::Start if session.is_running() => {
                session.start(scene, text, Arrival::Text(Source::Client), Depth::Nested)
            }
            Step::Start => {
                (self.top_id, self.ended_id, self.batch) = (id, 0, Batch::of(text, scene.thd));
                self.is_prepared = false;
                let first = self.batch.as_mut().and_then(|batch| batch.next(scene.thd));
                session.start(scene, first.map_or(text, RawText::utf8), Arrival::Text(Source::Unparsed), Depth::Top);
            }
            _ if id == self.ended_id => {}
            Step::Error => {
                session.error(scene, text, error);
                if !session.is_running() {
                    (self.ended_id, self.batch) = (id, None);
                }
            }
            Step::End => self.end(session, scene, event, id),
        }
    }

    #[inline]
    fn end(&mut self, session: &mut Session, scene: Scene, Event { text, error, .. }: Event, id: u64) {
        let is_top = id == self.top_id || self.batch.as_ref().is_some_and(|batch| batch.holds(text));
        session.end(scene, text, error, if is_top { Depth::Top } else { Depth::Nested });
        if error == NEEDS_PREPARING_AGAIN {
            return;
        }
        self.ended_id = id;
        if is_top && let Some(batch) = &mut self.batch {
            batch.pass(text);
            match (error == 0 && !scene.thd.is_killed()).then(|| batch.next(scene.thd)).flatten() {
                Some(next) => session.start(scene, RawText::utf8(next), Arrival::Text(Source::Unparsed), Depth::Top),
                None => self.batch = None,
            }
        }
    }
}
