//! MySQL tells of a statement once it is parsed, and of its end before the client has the answer.

use std::cell::Cell;

use query_audit_shared::capture::Source;

use super::{Event, Step};
use crate::plugin::Scene;
use crate::session::{Arrival, Depth, Session};

/// These follow a statement's end, so they are not a new statement's: the network, a kill, and a failed commit.
const AFTER_THE_END: [u32; 13] = [1053, 1153, 1156, 1157, 1158, 1159, 1160, 1161, 1180, 1213, 1317, 1598, 3101];

/// The address of the text of the client's statement, which is not freed while that runs.
#[derive(Default)]
pub struct TopText(usize);

thread_local! {
    /// The client's command that this thread is serving is COM_STMT_EXECUTE. A statement's own events do not say.
    pub static RUNS_PREPARED: Cell<bool> = const { Cell::new(false) };
}

#[inline]
pub fn follow(
    session: &mut Session,
    top_text: &mut TopText,
    scene: Scene,
    Event { step, text, error, .. }: Event,
    depth: Depth,
) {
    // What EXECUTE runs is called a top statement even inside a procedure.
    match step {
        // A routine's OPEN comes with its caller's text.
        Step::Start if depth == Depth::Nested && session.is_running() && text.bytes.as_ptr().addr() == top_text.0 => {}
        Step::Start => {
            let stand_in = session.stand_in().filter(|_| depth == Depth::Top);
            let depth = stand_in.unwrap_or(depth);
            if depth == Depth::Top {
                top_text.0 = text.bytes.as_ptr().addr();
            }
            let is_prepared = stand_in.is_some() || (depth == Depth::Top && RUNS_PREPARED.get());
            let arrival = if is_prepared { Arrival::Prepared } else { Arrival::Text(Source::Client) };
            session.start(scene, text, arrival, depth);
        }
        Step::End => session.end(scene, text, error, if session.runs_dynamic_sql() { Depth::Nested } else { depth }),
        Step::Error if scene.thd.has_failed() || (!session.is_running() && AFTER_THE_END.contains(&error)) => {}
        Step::Error => session.error(scene, text, error),
    }
}
