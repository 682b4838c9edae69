//! Keeps our bugs, and deeply nested SQL, from taking the server down.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use corosensei::stack::DefaultStack;

/// Parsing recurses, and a connection's own stack can be as small as 292 KiB. Pages that are not touched cost nothing.
const STACK_BYTES: usize = 64 << 20;

/// Runs `work` on a stack of its own. It must not call anything in the server that checks the stack's depth.
pub fn on_big_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK_BYTES / 2, STACK_BYTES, work)
}

/// A big stack for work that comes too often to map a new one each time.
pub struct KeptStack(DefaultStack);

impl KeptStack {
    pub fn new() -> std::io::Result<KeptStack> {
        DefaultStack::new(STACK_BYTES).map(KeptStack)
    }

    #[inline]
    pub fn run<T>(&mut self, work: impl FnOnce() -> T) -> T {
        corosensei::on_stack(&mut self.0, work)
    }
}

/// Turns a panic into its message.
#[inline(always)]
pub fn contained<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(message)
}

#[cold]
fn message(panic: Box<dyn Any + Send>) -> String {
    let message = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref::<&str>().copied());
    message.unwrap_or("no message").to_owned()
}
