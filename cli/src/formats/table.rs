//! A table that can be printed in a terminal and in Markdown.

use query_audit_shared::report::excerpt::{shortened, without_middle};
use query_audit_shared::report::terminal::{Terminal, Tone, thousands, width};
use query_audit_shared::rows::FindingRow;

/// What stays of each end of a long name or statement, so that a row fits a line.
const END_CHARS: usize = 48;

pub const SEE_ALL: &str = "--all shows them";

pub enum Cell {
    /// Our own words, with users' names among them.
    Words(String),
    /// A user's name for something.
    Name(String),
    Sql(String),
    Figure(String, Tone),
}

impl Cell {
    pub fn count(count: u64) -> Cell {
        Cell::Figure(thousands(count), Tone::Plain)
    }

    pub fn text(&self, whole: bool) -> String {
        match self {
            Cell::Name(name) if !whole => without_middle(name, END_CHARS),
            Cell::Sql(sql) if !whole => without_middle(&shortened(sql), END_CHARS),
            Cell::Words(text) | Cell::Name(text) | Cell::Sql(text) | Cell::Figure(text, _) => text.clone(),
        }
    }
}

pub struct Table {
    pub header: Vec<&'static str>,
    pub rows: Vec<Vec<Cell>>,
    /// Rows beyond these.
    pub left_out: usize,
}

impl Table {
    /// Of the first `most` items.
    pub fn of<T>(
        header: &[&'static str],
        items: impl IntoIterator<Item = T>,
        most: usize,
        row: impl Fn(T) -> Vec<Cell>,
    ) -> Table {
        let mut items = items.into_iter();
        let rows = items.by_ref().take(most).map(row).collect();
        Table { header: header.to_vec(), rows, left_out: items.count() }
    }

    pub fn of_findings<'a>(findings: impl IntoIterator<Item = &'a FindingRow>, most: usize) -> Table {
        Table::of(&["severity", "rule", "finding"], findings, most, |finding| {
            let FindingRow { severity, rule, detail, .. } = finding;
            vec![Cell::Words(severity.name().into()), Cell::Name(rule.to_string()), Cell::Words(detail.clone())]
        })
    }

    /// With the rows that are left out.
    pub fn len(&self) -> usize {
        self.rows.len() + self.left_out
    }

    pub fn is_figure(&self, column: usize) -> bool {
        self.rows.first().is_some_and(|row| matches!(row[column], Cell::Figure(..)))
    }

    pub fn print(&self, out: &mut Terminal) {
        let tone = |cell: &Cell| if let Cell::Figure(_, tone) = cell { *tone } else { Tone::Plain };
        let header = self.header.iter().map(|title| (Tone::Faint, title.to_string())).collect();
        let rows = self.rows.iter().map(|row| row.iter().map(|cell| (tone(cell), cell.text(out.style.all))).collect());
        let lines: Vec<Vec<_>> = std::iter::once(header).chain(rows).collect();
        let widest = |column: usize| lines.iter().map(|line| width(&line[column].1)).max().unwrap_or(0);
        // One huge name must not widen every row.
        let widths: Vec<_> = (0..self.header.len()).map(|column| widest(column).min(3 * END_CHARS)).collect();
        for line in lines {
            out.line(line.into_iter().enumerate().flat_map(|(column, (tone, text))| {
                let room = widths[column].saturating_sub(width(&text));
                let left = if self.is_figure(column) { room } else { 0 };
                [(Tone::Plain, " ".repeat(2 + left)), (tone, text), (Tone::Plain, " ".repeat(room - left))]
            }));
        }
        print_left_out(out, self.left_out);
        out.gap();
    }
}

pub fn print_left_out(out: &mut Terminal, count: usize) {
    if count > 0 {
        out.say(Tone::Faint, format!("  and {} more ({SEE_ALL})", thousands(count as u64)));
    }
}
