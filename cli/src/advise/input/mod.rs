//! The statements to advise on, from `.sql` files, runs, or `pg_stat_statements`.

mod placeholders;

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use query_audit_shared::capture::{Class, Operation, Source, Syntax, Written, normalise, split_statements};
use query_audit_shared::problem::quoted;
use query_audit_shared::report::RunFile;

pub use self::placeholders::{has_placeholders, synthesise};
use super::candidates::Ddl;
use super::server::Session;
use crate::files;
use crate::output::notice;

const MOST_VALUES: usize = 5;

/// All that the inputs say of one fingerprint.
#[derive(Clone, Default)]
pub struct Wanted {
    pub fingerprint: String,
    pub statement: String,
    pub names: Vec<String>,
    pub values: Vec<Value>,
    pub calls: u64,
    /// None for a statement of a `.sql` file.
    pub total_ms: Option<f64>,
    pub findings: Vec<IndexFinding>,
}

#[derive(Clone)]
pub struct Value {
    pub name: Option<String>,
    pub text: String,
}

#[derive(Clone, Debug)]
pub struct IndexFinding {
    pub id: String,
    pub rule: String,
    pub fix: String,
    pub ddl: Vec<Ddl>,
}

pub struct Workload {
    pub shapes: Vec<Wanted>,
    places: HashMap<String, usize>,
    syntax: Syntax,
}

impl Workload {
    pub fn new(syntax: Syntax) -> Workload {
        Workload { shapes: Vec::new(), places: HashMap::new(), syntax }
    }

    fn shape(&mut self, fingerprint: String, statement: &str) -> &mut Wanted {
        let place = *self.places.entry(fingerprint.clone()).or_insert_with(|| {
            self.shapes.push(Wanted { fingerprint, statement: statement.into(), ..Wanted::default() });
            self.shapes.len() - 1
        });
        &mut self.shapes[place]
    }

    fn shape_of(&mut self, text: &str) -> &mut Wanted {
        let shape = normalise(text.as_bytes(), Source::Client, &self.syntax).shape;
        self.shape(shape.fingerprint.to_string(), &shape.text)
    }

    pub fn add_file(&mut self, path: &Path) -> Result<()> {
        ensure!(!path.to_string_lossy().contains("://"), "a server's URL goes after --url");
        let name = || path.display().to_string();
        if path.extension().is_some_and(|end| end.eq_ignore_ascii_case("json")) {
            return self.add_run(&files::run(&[path.into()])?).with_context(name);
        }
        let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", name()))?;
        self.add_sql(text.trim_start_matches('\u{feff}')).with_context(name)
    }

    pub fn add_sql(&mut self, sql: &str) -> Result<()> {
        ensure!(!sql.contains('\0'), "it is not UTF-8 text");
        ensure!(!sql.trim_start().starts_with('{'), "it is not SQL; a run file's name must end in .json");
        let statements = split_statements(sql.as_bytes(), &self.syntax);
        ensure!(!statements.is_empty(), "it has no statement");
        for range in statements {
            let whole = &sql[range];
            let (comments, text) =
                whole.split_at(Written::all(whole, &self.syntax).first().map_or(0, |first| first.span.start));
            let name = comments.lines().rev().find_map(|line| {
                let (key, name) = line.trim_start().strip_prefix("--")?.split_once(':')?;
                key.trim().eq_ignore_ascii_case("name").then(|| name.trim().to_owned())
            });
            let shape = self.shape_of(text);
            shape.calls += 1;
            shape.names.extend(name.clone());
            shape.add_value(name, text.trim_end());
        }
        Ok(())
    }

    pub fn add_run(&mut self, run: &RunFile) -> Result<()> {
        let syntax = self.syntax;
        let (theirs, ours) = (run.server.engine, syntax.server.engine);
        if theirs.is_postgres() != ours.is_postgres() {
            bail!("the run is from {}, and the server is {}", theirs.title(), ours.title());
        }
        if run.samples.is_empty() {
            notice(
                "the run has no samples, so values are made up from the tables' statistics. \
                 For real ones, put `samples = 5` in query_audit.toml and run the tests again",
            );
        }
        for row in run.statements.iter().map(|statement| &statement.row).filter(|row| !row.tables.is_empty()) {
            let shape = self.shape(row.fingerprint.clone(), &row.statement);
            shape.add_calls(row.calls, row.total_ms);
        }
        for sample in &run.samples {
            let Some(&place) = self.places.get(&sample.fingerprint) else { continue };
            let parameters: Vec<Option<String>> =
                serde_json::from_str(&sample.parameters).context("a sample is damaged")?;
            let text = placeholders::bound(without_prepare(&sample.sample, &syntax), &parameters, &syntax);
            self.shapes[place].add_value(None, &text);
        }
        for shape in self.shapes.iter_mut().filter(|shape| shape.values.is_empty()) {
            shape.add_value(None, &placeholders::numbered(&shape.statement, &syntax));
        }
        for finding in &run.findings {
            let place = finding.fingerprint.as_ref().and_then(|fingerprint| self.places.get(fingerprint));
            let (ddl, findings) =
                (Ddl::indexes_in(&finding.fix, &syntax), place.map(|&place| &mut self.shapes[place].findings));
            if let Some(findings) =
                findings.filter(|known| !ddl.is_empty() && known.iter().all(|known| known.id != finding.id))
            {
                findings.push(IndexFinding {
                    id: finding.id.clone(),
                    rule: finding.rule.to_string(),
                    fix: finding.fix.clone(),
                    ddl,
                });
            }
        }
        Ok(())
    }

    pub fn add_pg_stat_statements(&mut self, session: &mut Session) -> Result<()> {
        let syntax = self.syntax;
        ensure!(syntax.server.engine.is_postgres(), "only PostgreSQL has pg_stat_statements");
        let home = "SELECT nspname FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace \
                    WHERE extname = 'pg_stat_statements'";
        let [schema] = session.select(home)?.pop().context("this database lacks the extension pg_stat_statements")?;
        let rows = session.select(&format!(
            "SELECT query, calls, total_exec_time + total_plan_time FROM {}.pg_stat_statements(true)
             WHERE toplevel AND dbid = (SELECT oid FROM pg_database WHERE datname = current_database())",
            quoted(&schema, syntax.server.engine)
        ));
        for [text, calls, total_ms] in rows.context("cannot read pg_stat_statements")? {
            let text = without_prepare(&text, &syntax);
            let shape = normalise(text.as_bytes(), Source::Client, &syntax).shape;
            let is_about_server = |token: &Written| {
                token.text.starts_with("pg_") || token.is_any(&["information_schema", "current_setting"])
            };
            if shape.class == Class::Call
                && shape.operation != Operation::Other
                && !Written::all(text, &syntax).iter().any(is_about_server)
            {
                let shape = self.shape_of(text);
                shape.add_calls(calls.parse()?, total_ms.parse()?);
                if shape.values.is_empty() {
                    shape.add_value(None, text);
                }
            }
        }
        Ok(())
    }
}

impl Wanted {
    fn add_calls(&mut self, calls: u64, total_ms: f64) {
        self.calls += calls;
        *self.total_ms.get_or_insert(0.0) += total_ms;
    }

    fn add_value(&mut self, name: Option<String>, text: &str) {
        let text = text.trim_end_matches(|letter: char| letter == ';' || letter.is_whitespace());
        if self.values.len() < MOST_VALUES && self.values.iter().all(|known| known.text != text) {
            self.values.push(Value { name, text: text.into() });
        }
    }
}

/// PostgreSQL keeps the whole of `PREPARE name AS ...` as the text of the plan.
fn without_prepare<'a>(text: &'a str, syntax: &Syntax) -> &'a str {
    let tokens = Written::all(text, syntax);
    let keyword = tokens.iter().find(|token| token.is("AS")).filter(|_| tokens[0].is("PREPARE"));
    keyword.map_or(text, |keyword| text[keyword.span.end..].trim_start())
}

#[cfg(test)]
mod tests;
