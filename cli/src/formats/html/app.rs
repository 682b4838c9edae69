//! What the page of a run and that of a comparison share.

use std::collections::BTreeSet;

use query_audit_shared::engine::Server;
use query_audit_shared::report::Verdict;
use query_audit_shared::rows::FindingRow;
use query_audit_shared::rules;
use serde::Serialize;

use super::{Page, escape};
use crate::formats::inert_json;

const CSS: &str =
    concat!(include_str!("page/layout.css"), include_str!("page/evidence.css"), include_str!("page/charts.css"));

/// Each after those that it imports.
const MODULES: [&str; 7] = [
    include_str!("page/dom.js"),
    include_str!("page/numbers.js"),
    include_str!("page/sql.js"),
    include_str!("page/widgets.js"),
    include_str!("page/section.js"),
    include_str!("page/app.js"),
    include_str!("page/findings.js"),
];

pub struct App<'a, Data> {
    pub context: String,
    pub verdict: Verdict,
    pub heading: String,
    pub remark: String,
    pub figures: Vec<Figure>,
    /// The text report, for where scripts may not run, as in some CI systems' viewers.
    pub fallback: String,
    /// As `page/data.d.ts` describes it.
    pub data: Data,
    /// The page's own, which follow [`MODULES`].
    pub modules: &'a [&'a str],
}

/// In our own words.
pub struct Figure {
    pub name: &'static str,
    pub value: String,
    /// A class that gives the tone, and a text.
    pub change: Option<(&'static str, String)>,
}

impl<Data: Serialize> App<'_, Data> {
    pub fn render(&self) -> String {
        let figures = self.figures.iter().map(|Figure { name, value, change }| {
            let change = change.as_ref().map(|(tone, text)| format!(r#"<small class="{tone}">{text}</small>"#));
            format!("<div><dt>{name}</dt><dd>{value}{}</dd></div>", change.unwrap_or_default())
        });
        let (verdict, figures) = (self.verdict.name(), figures.collect::<String>());
        let [heading, remark, fallback] = [&self.heading, &self.remark, &self.fallback].map(|text| escape(text));
        // With no `<` in it, nothing can end the element or open a comment.
        let data =
            inert_json(&serde_json::to_string(&self.data).expect("every key is a string")).replace('<', r"\u003c");
        let body = format!(
            r#"<section class="card verdict {verdict}">
<span class="badge">{verdict}</span>
<h1>{heading}</h1>
<p>{remark}</p>
<dl class="figures">{figures}</dl>
</section>
<noscript><p>Scripts are off, so this is the short report.</p><pre>{fallback}</pre></noscript>
<script type="application/json" id="data">{data}</script>"#
        );
        let script: String = MODULES.iter().chain(self.modules).flat_map(|module| without_imports(module)).collect();
        let title = format!("{} · query_audit", self.heading);
        Page { title: &title, context: &self.context, body: &body, css: CSS, script: &script }.render()
    }
}

/// The modules become one, in which each sees the names of all.
fn without_imports(module: &str) -> impl Iterator<Item = &str> {
    let mut is_import = false;
    module.split_inclusive('\n').filter(move |line| {
        let is_dropped = is_import || line.starts_with("import ");
        is_import = is_dropped && !line.trim_end().ends_with(';');
        !is_dropped
    })
}

/// As in `pytest · PostgreSQL 15.20 · 2027-01-02 13:05 UTC`.
pub fn describe_run(name: &str, server: Server, started_at: Option<jiff::Timestamp>) -> String {
    let [major, minor, patch] = [server.major(), server.version / 100 % 100, server.version % 100];
    let version =
        if server.engine.is_postgres() { format!("{major}.{patch}") } else { format!("{major}.{minor}.{patch}") };
    let parts = [
        Some(name.to_owned()).filter(|name| !name.is_empty()),
        (server != Server::NONE).then(|| format!("{} {version}", server.engine.title())),
        started_at.map(|time| time.strftime("%Y-%m-%d %H:%M UTC").to_string()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

#[derive(Serialize)]
pub struct Finding<'a> {
    #[serde(flatten)]
    pub row: &'a FindingRow,
    pub state: &'static str,
    pub reason: Option<&'a str>,
}

#[derive(Serialize)]
pub struct RuleText {
    id: &'static str,
    summary: &'static str,
    explanation: &'static str,
    bad: &'static str,
    good: &'static str,
}

/// The manual's text for the rules of these findings.
pub fn rule_texts(findings: &[Finding]) -> Vec<RuleText> {
    let ids: BTreeSet<_> = findings.iter().map(|finding| &finding.row.rule).collect();
    let texts = ids.into_iter().filter_map(|id| rules::find(id)).map(|rule| RuleText {
        id: rule.id,
        summary: rule.summary,
        explanation: rule.explanation.trim(),
        bad: rule.bad.trim(),
        good: rule.good.trim(),
    });
    texts.collect()
}
