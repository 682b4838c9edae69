//! GitHub's Markdown, in which a user's text makes no link, mention or HTML.

use query_audit_shared::report::excerpt::clipped;
use query_audit_shared::report::terminal::{Style, Terminal, Tone, printable, thousands};
use query_audit_shared::report::{Verdict, text};
use query_audit_shared::rows::FindingRow;
use query_audit_shared::rules::Severity;

use super::table::{Cell, Table};

/// GitHub refuses a comment of over 65,536 characters. A bot may add a few of its own.
const COMMENT_BYTES: usize = 65_000;
const COMMENT_ITEMS: usize = 20;
const SENTENCE_CHARS: usize = 1000;

/// What has a Markdown form whose lists can be cut.
pub trait Document {
    fn write(&self, out: &mut Markdown);

    /// Fits a pull request's comment, unless `all`.
    fn comment(&self, all: bool) -> String {
        if all { self.with_lists_of(usize::MAX, true) } else { self.within(COMMENT_BYTES, COMMENT_ITEMS) }
    }

    /// Shortens the lists until it fits. Cutting the text would leave a fence open, and not say what is missing.
    fn within(&self, bytes: usize, mut most: usize) -> String {
        loop {
            let text = self.with_lists_of(most, false);
            if text.len() <= bytes || most == 0 {
                return text;
            }
            most /= 2;
        }
    }

    fn with_lists_of(&self, most: usize, all: bool) -> String {
        let mut out = Markdown { text: String::new(), most, all };
        self.write(&mut out);
        out.text
    }
}

pub struct Markdown {
    text: String,
    /// The items that a list may have.
    pub most: usize,
    pub all: bool,
}

impl Markdown {
    /// Users' text in it must have been through [`prose`] or [`code`].
    pub fn block(&mut self, markdown: impl AsRef<str>) {
        self.text += markdown.as_ref().trim_end();
        self.text += "\n\n";
    }

    pub fn verdict(&mut self, verdict: Verdict, title: &str, problem: Option<&str>) {
        let sign = match verdict {
            Verdict::Clean => "✅",
            Verdict::Failed => "❌",
            Verdict::Incomplete => "⚠️",
        };
        self.block(format!("## {sign} query_audit: {title}"));
        problem.iter().for_each(|problem| self.block(format!("> **Incomplete:** {}", prose(problem))));
    }

    /// `summary` is in our own words.
    pub fn folded(&mut self, summary: &str, count: usize, write: impl FnOnce(&mut Markdown)) {
        if count > 0 {
            self.block(format!("<details><summary>{summary} ({})</summary>", thousands(count as u64)));
            write(self);
            self.block("</details>");
        }
    }

    pub fn fence(&mut self, language: &str, write: impl FnOnce(&mut Terminal)) {
        let mut lines = Terminal::new(Style { colour: false, all: self.all });
        write(&mut lines);
        let lines = lines.finish();
        if !lines.is_empty() {
            let fence = "`".repeat(longest_backticks(&lines).max(2) + 1);
            self.block(format!("{fence}{language}\n{lines}{fence}"));
        }
    }

    /// The first of `items`, and a count of the others.
    pub fn each<T>(&mut self, items: &[T], mut write: impl FnMut(&mut Markdown, &T)) {
        items.iter().take(self.most).for_each(|item| write(self, item));
        self.left_out(items.len().saturating_sub(self.most));
    }

    pub fn left_out(&mut self, count: usize) {
        if count > 0 {
            self.block(format!("*And {} more, which `--format html` shows.*", thousands(count as u64)));
        }
    }

    pub fn table(&mut self, table: &Table) {
        let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let cell = |cell: &Cell| match cell {
            Cell::Name(_) | Cell::Sql(_) => code(&cell.text(self.all)).replace('|', r"\|"),
            Cell::Words(words) => prose(words).replace('|', r"\|"),
            Cell::Figure(figure, Tone::Alert(_)) => format!("**{figure}**"),
            Cell::Figure(figure, _) => figure.clone(),
        };
        let rule = (0..table.header.len()).map(|column| if table.is_figure(column) { "--:" } else { "---" }.into());
        let mut text = line(table.header.iter().map(|title| title.to_string()).collect()) + &line(rule.collect());
        text.extend(table.rows.iter().map(|row| line(row.iter().map(cell).collect())));
        if !table.rows.is_empty() {
            self.block(text);
        }
        self.left_out(table.left_out);
    }

    pub fn finding(&mut self, finding: &FindingRow, note: Option<&str>) {
        let place = text::place(finding).map(|place| format!("\\\n{}", code(&place))).unwrap_or_default();
        self.block(format!("{} {}: {}{place}", badge(finding.severity), code(&finding.rule), prose(&finding.detail)));
        self.fence("text", |out| {
            text::statements(out, finding, "");
            note.iter().for_each(|note| out.say(Tone::Plain, format!("note:   {note}")));
            text::fix(out, finding, "fix:    ");
        });
    }
}

pub fn badge(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "🔴 **error**",
        Severity::Warning => "🟠 **warning**",
        Severity::Info => "🔵 **info**",
    }
}

fn longest_backticks(text: &str) -> usize {
    text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0)
}

pub fn code(text: &str) -> String {
    let text = printable(text);
    let ticks = "`".repeat(longest_backticks(&text) + 1);
    let pad = if ticks.len() > 1 || text.is_empty() { " " } else { "" };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

/// A sentence that holds users' names, for the middle of a line.
///
/// Any word that could mean something becomes code. A backslash would not do: GitHub finds mentions and addresses
/// after it has read the escapes.
pub fn prose(sentence: &str) -> String {
    let sentence = clipped(sentence, SENTENCE_CHARS);
    let mut is_quoted = false;
    let words = sentence.split(|letter| {
        is_quoted ^= letter == '"';
        letter == ' ' && !is_quoted
    });
    words.map(word).collect::<Vec<_>>().join(" ")
}

fn word(word: &str) -> String {
    let core = word.trim_end_matches([',', '.', ':', ';']);
    let is_harmless = |letter: char| letter.is_alphanumeric() || ",.()%'+-/=?→×".contains(letter);
    if core.chars().all(is_harmless) && !core.to_lowercase().contains("www.") {
        return word.into();
    }
    let name = core.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).filter(|name| !name.contains('"'));
    code(name.unwrap_or(core)) + &word[core.len()..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_in_a_sentence_become_code() {
        assert_eq!(
            prose(r#""my posts" was read 1,200 times: "a", not b_c."#),
            "`my posts` was read 1,200 times: `a`, not `b_c`."
        );
    }

    #[test]
    fn nothing_in_a_sentence_links_or_mentions() {
        assert_eq!(
            prose("[a](b) @team #1 www.a.test a://b :x: <b>"),
            "`[a](b)` `@team` `#1` `www.a.test` `a://b` `:x`: `<b>`"
        );
    }

    #[test]
    fn backticks_cannot_close_their_span() {
        assert_eq!(code("`a`` b"), "``` `a`` b ```");
    }
}
