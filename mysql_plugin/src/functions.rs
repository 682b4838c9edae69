//! What `query_audit_call` does: it tells the shared service who is asking, and hands back the answer.

use query_audit_shared::names::{ADMIN_ROLE, READER_ROLE};
use query_audit_shared::service::{self, Caller, Service};
use query_audit_shared::views::mysql::{LIST_PAGES, READ_PAGE, pages};

use crate::connections::State;
use crate::plugin::Scene;

/// One connection's use of the SQL interface.
#[derive(Default)]
pub struct Interface {
    service: Option<Service>,
    /// The pages of each view that the running statement has read, so that they agree with each other. They are kept
    /// by view and account, because a routine in the statement may read as its definer.
    snapshots: Vec<((String, String), Vec<String>)>,
}

/// NULL is None.
pub fn call(scene: Scene, arguments: &[Option<&[u8]>]) -> Result<String, String> {
    let text = |argument: &Option<&[u8]>| argument.map(|bytes| String::from_utf8(bytes.to_vec())).transpose();
    let arguments: Vec<_> =
        arguments.iter().map(text).collect::<Result<_, _>>().map_err(|_| "an argument is not valid UTF-8")?;
    let answer = |State { session, interface, .. }: &mut State| {
        let request = Request { scene, database: session.database() };
        match &arguments[..] {
            [Some(verb), Some(view)] if verb == LIST_PAGES => {
                Ok(format!("{:?}", Vec::from_iter(0..interface.pages(&request, view)?.len())))
            }
            [Some(verb), Some(view), Some(number)] if verb == READ_PAGE => {
                let pages = interface.pages(&request, view)?;
                let page = number.parse().ok().and_then(|number: usize| pages.get(number));
                page.cloned().ok_or_else(|| format!("{view} has no page {number}"))
            }
            [Some(function), rest @ ..] => {
                let at_stake = Service::database_at_stake(function, rest, request.database);
                interface.serve(&request, at_stake, |service, caller| service.call(function, rest, caller))
            }
            _ => Err("query_audit_call takes a function's name first".to_owned()),
        }
    };
    scene.plugin.connections.with(scene, answer).unwrap_or_else(|| Err("query_audit_call cannot run here".to_owned()))
}

struct Request<'a> {
    scene: Scene<'a>,
    /// The client's, though the server's is `query_audit` inside our stored functions.
    database: &'a str,
}

impl Interface {
    #[inline]
    pub fn forget_snapshots(&mut self) {
        if !self.snapshots.is_empty() {
            self.snapshots.clear();
        }
    }

    fn pages(&mut self, request: &Request, view: &str) -> Result<&[String], String> {
        let thd = request.scene.thd;
        let key = (view.to_owned(), thd.account().to_string());
        if let Some(known) = self.snapshots.iter().position(|(other, _)| *other == key) {
            return Ok(&self.snapshots[known].1);
        }
        let answer = self.serve(request, None, |service, caller| service.rows(view, caller))?;
        let pages = pages(answer.rows, thd.max_allowed_packet())
            .ok_or_else(|| format!("a row of {view} is larger than max_allowed_packet: raise that, and reconnect"))?;
        answer.warning.inspect(|warning| thd.warn(warning));
        Ok(&self.snapshots.push_mut((key, pages)).1)
    }

    fn serve<T>(
        &mut self,
        Request { scene: Scene { plugin, thd }, database }: &Request,
        at_stake: Option<String>,
        work: impl FnOnce(&mut Service, &Caller) -> Result<T, service::Error>,
    ) -> Result<T, String> {
        plugin.connections.settle(*thd);
        let caller = Caller {
            server: plugin.host.server,
            database: database.to_string(),
            account: thd.account().to_string(),
            is_administrator: thd.is_superuser() || thd.has_role(ADMIN_ROLE),
            is_reader: thd.has_role(READER_ROLE),
            owns_database: at_stake.is_some_and(|name| thd.has_all_privileges_on(&name)),
            cancelled: &|| thd.is_killed(),
        };
        let service = self.service.get_or_insert_with(|| Service::new(plugin.store.clone()));
        work(service, &caller).map_err(|error| {
            // The server cuts a message at 511 bytes, so the detail, which can be long, goes last.
            [Some(format!("{}.", error.message)), error.hint, error.detail]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(" ")
        })
    }
}
