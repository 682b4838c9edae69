//! Names as users write them: patterns, and mistakes.

use wildmatch::WildMatch;

use crate::schema::Table;

/// The roles of "who may".
pub const ADMIN_ROLE: &str = "query_audit_admin";
pub const READER_ROLE: &str = "query_audit_reader";

/// With `*` and `?`.
#[derive(Debug, PartialEq)]
pub struct Glob {
    pub text: String,
    matcher: WildMatch,
}

impl Glob {
    pub(crate) fn new(text: &str) -> Glob {
        Glob { text: text.to_owned(), matcher: WildMatch::new(text) }
    }

    /// For names in SQL, which people write in either case.
    pub(crate) fn any_case(text: &str) -> Glob {
        Glob { text: text.to_owned(), matcher: WildMatch::new_case_insensitive(text) }
    }

    pub fn matches(&self, text: &str) -> bool {
        self.matcher.matches(text)
    }

    pub fn matches_table(&self, table: &Table) -> bool {
        self.matches(&table.name)
            || (self.text.contains('.') && self.matches(&format!("{}.{}", table.schema, table.name)))
    }
}

/// The one of `valid` that `name` is, in any letter case.
pub(crate) fn known<'a>(name: &str, what: &str, valid: &[&'a str]) -> Result<&'a str, String> {
    let found = valid.iter().find(|valid| valid.eq_ignore_ascii_case(name));
    found.copied().ok_or_else(|| unknown(name, what, valid.iter().copied()))
}

/// The message for a name that is none of `valid`.
pub fn unknown<'a>(name: &str, what: &str, valid: impl IntoIterator<Item = &'a str>) -> String {
    let name: String = name.chars().take(100).collect();
    let likeness = |candidate: &&str| {
        strsim::jaro(&name.to_lowercase(), candidate)
            + strsim::normalized_damerau_levenshtein(&name.to_lowercase(), candidate)
    };
    let nearest = valid.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or_default();
    format!("unknown {what} {name:?}; the nearest is {nearest:?}")
}
