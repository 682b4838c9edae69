//! What every HTML page has: one file, a masthead, both themes, and no way to reach the network.

use query_audit_shared::report::terminal::printable;

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

/// A parent call, and the loop under it.
const LOGO: &str = "<svg xmlns='http://www.w3.org/2000/svg' width='22' height='22' viewBox='0 0 22 22'>\
    <rect width='22' height='22' rx='6' fill='rgb(74,79,216)'/>\
    <path d='M6 7h6M6 12v4M9.4 12v4M12.7 12v4M16 12v4' stroke='white' stroke-width='2' stroke-linecap='round'/></svg>";

const THEME_ICON: &str = "<svg width='16' height='16' viewBox='0 0 16 16' aria-hidden='true'>\
    <circle cx='8' cy='8' r='6.5' fill='none' stroke='currentColor' stroke-width='1.5'/>\
    <path d='M8 1.5a6.5 6.5 0 0 1 0 13z' fill='currentColor'/></svg>";

#[derive(Default)]
pub struct Page<'a> {
    /// Text, for the browser's tab.
    pub title: &'a str,
    /// Text, for the masthead: what the page is about.
    pub context: &'a str,
    /// HTML, in which users' text has been through [`escape`].
    pub body: &'a str,
    /// Beyond `shell.css`.
    pub css: &'a str,
    pub script: &'a str,
}

impl Page<'_> {
    pub fn render(&self) -> String {
        let Page { body, css, script, .. } = self;
        let (title, context, version) = (escape(self.title), escape(self.context), env!("CARGO_PKG_VERSION"));
        let (shell_css, theme) = (include_str!("page/shell.css"), include_str!("page/theme.js"));
        format!(
            r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<title>{title}</title>
<link rel="icon" href="data:image/svg+xml,{icon}">
<style>
{shell_css}{css}</style>
</head>
<body>
<header class="masthead">
<span class="brand">{LOGO}query_audit</span>
<span class="context">{context}</span>
<button id="theme" type="button" aria-label="Switch between light and dark">{THEME_ICON}</button>
</header>
<main>
{body}
</main>
<footer>Made by query-audit {version}. This page is one file, and uses no network.</footer>
<script type="module">
{theme}{script}</script>
</body>
</html>"#,
            icon = percent_encoding::utf8_percent_encode(LOGO, percent_encoding::NON_ALPHANUMERIC),
        )
    }
}

/// For an element's text or a quoted attribute. Line breaks stay, for `<pre>`.
pub fn escape(text: &str) -> String {
    let lines = text.split('\n').map(|line| html_escape::encode_quoted_attribute(&printable(line)).into_owned());
    // With the break as an entity, no text starts a line of the file, where a CI's log could obey it.
    lines.collect::<Vec<_>>().join("&#10;")
}
