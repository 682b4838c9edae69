//! Turns Ctrl-C and its kin into an error, so that destructors clean up before the process ends.

use std::sync::mpsc::{self, Receiver, Sender};
use std::{fmt, mem, panic, ptr, thread};

use anyhow::Result;
use libc::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

#[derive(Clone, Copy, Debug)]
pub struct Interrupted {
    pub signal: i32,
    /// A key press, which the terminal has sent to our children too.
    pub from_keyboard: bool,
}

impl Interrupted {
    /// Dies of the signal, as a shell expects. Process 1 of a container cannot, and gets a status to exit with.
    pub fn die(self) -> u8 {
        if self.signal != SIGQUIT && std::process::id() != 1 {
            let _ = signal_hook::low_level::emulate_default_handler(self.signal);
        }
        128 + self.signal as u8
    }
}

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "interrupted by signal {}", self.signal)
    }
}

impl std::error::Error for Interrupted {}

pub struct Signals {
    /// None says that the work being waited for is done.
    sender: Sender<Option<Interrupted>>,
    events: Receiver<Option<Interrupted>>,
}

impl Signals {
    pub fn catch() -> Result<Signals> {
        let under_nohup = is_ignored(SIGHUP);
        let caught = [SIGINT, SIGTERM, SIGQUIT].into_iter().chain((!under_nohup).then_some(SIGHUP));
        let mut arrivals = SignalsInfo::<WithRawSiginfo>::new(caught)?;
        let (sender, events) = mpsc::channel();
        let forward = sender.clone();
        thread::spawn(move || {
            for info in &mut arrivals {
                let from_keyboard = info.si_code == libc::SI_KERNEL && info.si_signo != SIGHUP;
                let _ = forward.send(Some(Interrupted { signal: info.si_signo, from_keyboard }));
            }
        });
        Ok(Signals { sender, events })
    }

    /// Waits for `work`, or abandons it at the first signal. So it must make no file and start no process.
    pub fn interruptible<T: Send + 'static>(&self, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
        self.wait_for(work, |interrupted| Err(interrupted.into()))
    }

    /// Waits for `work`, for as long as `on_signal` returns no error.
    pub fn wait_for<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
        mut on_signal: impl FnMut(Interrupted) -> Result<()>,
    ) -> Result<T> {
        let done = self.sender.clone();
        let worker = thread::spawn(move || {
            let result = panic::catch_unwind(panic::AssertUnwindSafe(work));
            let _ = done.send(None);
            result
        });
        while let Some(interrupted) = self.events.recv()? {
            on_signal(interrupted)?;
        }
        worker.join().flatten().unwrap_or_else(|panic| panic::resume_unwind(panic))
    }
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut current: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
    }
}
