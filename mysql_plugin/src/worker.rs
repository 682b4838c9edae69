//! The plugin's own thread, which runs all of its SQL. A client's thread must not: it is in the middle of a statement.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use query_audit_shared::engine::Server;
use query_audit_shared::guard::contained;

use crate::server::{Account, Host, Link, PluginHandle, SqlError};
use crate::{log, schema};

/// The server's parser and optimiser run on this stack.
const STACK_BYTES: usize = 8 << 20;
/// Neither is reached unless the worker is stuck: it waits for a lock for only two seconds.
const SET_UP_PATIENCE: Duration = Duration::from_secs(30);
const JOB_PATIENCE: Duration = Duration::from_secs(10);
const RETRY_INTERVAL: Duration = Duration::from_secs(5);
const LOCK_WAIT_TIMEOUT: u32 = 1205;

/// The global defaults of these could cut a result short, or copy our statements to a log.
const SESSION_SETTINGS: &str = "SET NAMES utf8mb4, SESSION sql_mode = 'NO_ENGINE_SUBSTITUTION', autocommit = 1, \
    lock_wait_timeout = 2, sql_select_limit = 18446744073709551615, sql_big_selects = 1, sql_log_off = 1";

type Job = Box<dyn FnOnce(Result<&Link, SqlError>) + Send>;

pub struct Worker {
    server: Server,
    running: Mutex<Option<(Sender<Job>, JoinHandle<()>)>>,
    set_up: Arc<SetUp>,
}

#[derive(Default)]
struct SetUp {
    /// Whether or not it succeeded.
    is_over: Mutex<bool>,
    ended: Condvar,
}

impl SetUp {
    fn end(&self) {
        *self.is_over.lock() = true;
        self.ended.notify_all();
    }
}

impl Worker {
    pub fn start(host: &'static Host, plugin: PluginHandle, account: Account) -> std::io::Result<Worker> {
        let ((jobs, inbox), set_up) = (mpsc::channel(), Arc::<SetUp>::default());
        let work = Work { host, plugin, account, inbox, set_up: set_up.clone() };
        let thread = thread::Builder::new().name("query_audit".into()).stack_size(STACK_BYTES).spawn(|| work.run())?;
        Ok(Worker { server: host.server, running: Mutex::new(Some((jobs, thread))), set_up })
    }

    /// Holds a client back until the schema exists.
    pub fn wait_for_set_up(&self) {
        let mut is_over = self.set_up.is_over.lock();
        self.set_up.ended.wait_while_for(&mut is_over, |is_over| !*is_over, SET_UP_PATIENCE);
        *is_over = true;
    }

    pub fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(&Link, Server) -> Result<T, SqlError> + Send + 'static,
    ) -> Result<T, SqlError> {
        let ((reply, answer), server) = (mpsc::channel(), self.server);
        let job: Job = Box::new(move |link| drop(reply.send(link.and_then(|link| question(link, server)))));
        drop(self.running.lock().as_ref().map(|(jobs, _)| jobs.send(job)));
        answer.recv_timeout(JOB_PATIENCE).unwrap_or_else(|_| Err(SqlError::ours("the plugin's thread did not answer")))
    }

    pub fn stop(&self) {
        let Some((jobs, thread)) = self.running.lock().take() else { return };
        drop(jobs);
        // After UNINSTALL PLUGIN, the last connection to close unloads the plugin, and that may be the worker's.
        if thread.thread().id() != thread::current().id() {
            let _ = thread.join();
        }
    }
}

struct Work {
    host: &'static Host,
    plugin: PluginHandle,
    account: Account,
    inbox: Receiver<Job>,
    set_up: Arc<SetUp>,
}

impl Work {
    fn run(self) {
        // Until INSTALL PLUGIN has finished we get no events, and `learn_layout` needs one on MariaDB.
        while !(self.host.is_running() && self.host.has_plugin()) {
            if matches!(self.inbox.recv_timeout(Duration::from_millis(2)), Err(RecvTimeoutError::Disconnected)) {
                return self.set_up.end();
            }
        }
        let mut try_again = self.try_set_up();
        self.set_up.end();
        loop {
            match self.inbox.recv_timeout(if try_again { RETRY_INTERVAL } else { Duration::MAX }) {
                Ok(job) => self.serve(job),
                Err(RecvTimeoutError::Timeout) => try_again = self.try_set_up(),
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    /// Returns whether a lock was in the way.
    fn try_set_up(&self) -> bool {
        let set_up = || {
            let link = Link::open(self.host, self.plugin)?;
            // This needs no account, so calls are recorded even if the rest fails.
            self.host.learn_layout(&link)?;
            schema::install(&self.prepared(link)?, self.host.server.engine)
        };
        let Err(error) = contained(set_up).unwrap_or_else(|panic| Err(SqlError::ours(panic))) else { return false };
        if self.host.is_running() {
            log(format_args!("cannot set up the query_audit schema: {error}"));
        }
        error.number == LOCK_WAIT_TIMEOUT
    }

    fn serve(&self, job: Job) {
        // A panic drops the job, and with it the reply that the client waits for.
        let _ = contained(|| match Link::open(self.host, self.plugin).and_then(|link| self.prepared(link)) {
            Ok(link) => job(Ok(&link)),
            Err(error) => job(Err(error)),
        });
    }

    fn prepared(&self, link: Link) -> Result<Link, SqlError> {
        link.act_as(&self.account)?;
        link.run(SESSION_SETTINGS)?;
        Ok(link)
    }
}
