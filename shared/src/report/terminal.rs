//! Text for a terminal or a CI log, in which a user's name stays a name.

use anstyle::AnsiColor;
use unicode_width::UnicodeWidthStr;

use crate::rows::Verdict;
use crate::rules::Severity;

#[derive(Clone, Copy, Default)]
pub struct Style {
    pub colour: bool,
    /// Nothing is shortened or left out.
    pub all: bool,
}

impl Style {
    /// How many items of a list to show.
    pub fn most(self, usually: usize) -> usize {
        if self.all { usize::MAX } else { usually }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Tone {
    Plain,
    Strong,
    /// Gutters and asides.
    Faint,
    Good,
    Alert(Severity),
    /// The faulty part of a statement.
    Fault(Severity),
}

impl Tone {
    pub const BAD: Tone = Tone::Alert(Severity::Error);

    fn ansi(self) -> anstyle::Style {
        let hue = |severity| match severity {
            Severity::Error => AnsiColor::Red.on_default(),
            Severity::Warning => AnsiColor::Yellow.on_default(),
            Severity::Info => AnsiColor::Cyan.on_default(),
        };
        match self {
            Tone::Plain => anstyle::Style::new(),
            Tone::Strong => anstyle::Style::new().bold(),
            Tone::Faint => anstyle::Style::new().dimmed(),
            Tone::Good => AnsiColor::Green.on_default().bold(),
            Tone::Alert(severity) => hue(severity).bold(),
            Tone::Fault(severity) => hue(severity).underline(),
        }
    }
}

pub struct Terminal {
    pub style: Style,
    text: String,
}

impl Terminal {
    pub fn new(style: Style) -> Terminal {
        Terminal { style, text: String::new() }
    }

    pub fn line<T: AsRef<str>>(&mut self, parts: impl IntoIterator<Item = (Tone, T)>) {
        let mut line = String::new();
        for (tone, part) in parts.into_iter().filter(|(_, part)| !part.as_ref().is_empty()) {
            let ansi = if self.style.colour { tone } else { Tone::Plain }.ansi();
            line += &format!("{ansi}{}{ansi:#}", printable(part.as_ref()));
        }
        // GitHub Actions obeys a line that starts so.
        if line.trim_start().starts_with("::") {
            line.insert(line.len() - line.trim_start().len(), '\\');
        }
        self.text += line.trim_end();
        self.text.push('\n');
    }

    pub fn say(&mut self, tone: Tone, text: impl AsRef<str>) {
        self.line([(tone, text)]);
    }

    /// The last lines of a report.
    pub fn verdict(&mut self, verdict: Verdict, problem: Option<&str>, conclusion: &str) {
        let tone = match verdict {
            Verdict::Clean => Tone::Good,
            Verdict::Failed => Tone::BAD,
            Verdict::Incomplete => Tone::Alert(Severity::Warning),
        };
        problem.iter().for_each(|problem| self.line([(tone, "incomplete: "), (Tone::Plain, problem)]));
        self.say(tone, conclusion);
    }

    /// An empty line, unless there is one already or nothing has been said.
    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub fn finish(self) -> String {
        self.text
    }
}

/// Spells out whatever could end a line, steer a terminal, reorder the text around it, or break XML.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for letter in text.chars() {
        let is_unsafe = matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}');
        if is_unsafe || letter.is_control() { safe.extend(letter.escape_default()) } else { safe.push(letter) }
    }
    // GitHub Actions obeys its older form of command anywhere in a line.
    safe.replace("##[", r"##\[")
}

/// The columns that a text takes once it is printed.
pub fn width(text: &str) -> usize {
    printable(text).width()
}

/// As in `9,310`.
pub fn thousands(count: u64) -> String {
    let mut digits = count.to_string();
    (1..digits.len()).rev().skip(2).step_by(3).for_each(|at| digits.insert(at, ','));
    digits
}

/// As in `9,310 calls`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", thousands(count), if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn said(text: &str, colour: bool) -> String {
        let mut out = Terminal::new(Style { colour, all: false });
        out.say(Tone::Strong, text);
        out.finish()
    }

    #[test]
    fn counts_have_separators_and_plurals() {
        let counts = [1, 999, 9310, 1_234_567].map(|count| counted(count, "call"));
        assert_eq!(counts, ["1 call", "999 calls", "9,310 calls", "1,234,567 calls"]);
    }

    #[test]
    fn control_characters_stay_text() {
        assert_eq!(said("a\n::error\x1b[2J\u{202e}", false), "a\\n::error\\u{1b}[2J\\u{202e}\n");
        assert_eq!(said("\x1b[2J", true), "\x1b[1m\\u{1b}[2J\x1b[0m\n");
    }

    #[test]
    fn no_line_is_a_workflow_command() {
        assert_eq!(said("  ::error::x ##[error]y", false), "  \\::error::x ##\\[error]y\n");
    }
}
