//! The file and line to pin a finding to.

use std::env;
use std::path::{Component, Path, PathBuf};

use query_audit_shared::rows::FindingRow;

#[derive(Clone, Debug, PartialEq)]
pub struct Location {
    /// From the repository's root.
    pub path: String,
    pub line: Option<u32>,
}

/// Where the command runs. Code hosts count paths from the root, and a suite from its own folder.
pub struct Checkout {
    root: PathBuf,
    here: PathBuf,
}

impl Checkout {
    pub fn current() -> Checkout {
        let here = env::current_dir().unwrap_or_default();
        let root = here.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&here).to_owned();
        Checkout { root, here }
    }

    /// The finding's origin, or else the file of its first test.
    pub fn locate(&self, finding: &FindingRow) -> Option<Location> {
        [&finding.origin, &finding.first_test].into_iter().flatten().find_map(|text| self.named_in(text))
    }

    /// Reads `app/views.py:31 in feed`, `app/post.rb:7:in 'all'`, `tests/test_a.py::test_b` and `a.test.js > b`.
    pub fn named_in(&self, text: &str) -> Option<Location> {
        let end = [":", " in ", " > "].iter().filter_map(|mark| text.find(mark)).min().unwrap_or(text.len());
        let (path, rest) = (Path::new(&text[..end]), &text[end..]);
        let digits = rest.strip_prefix(':').and_then(|rest| rest.split(|letter: char| !letter.is_ascii_digit()).next());
        let line = digits.and_then(|digits| digits.parse().ok()).filter(|&line| line > 0);
        let is_here = self.here.join(path).is_file();
        // A route, or a test called `shop.tests.Feed`, only looks like a file.
        let is_surely_file = path.extension().is_some() && (line.is_some() || rest.starts_with("::"));
        if !(is_here || is_surely_file || self.root.join(path).is_file()) {
            return None;
        }
        let mut whole = PathBuf::new();
        for part in if is_here { &self.here } else { &self.root }.join(path).components() {
            if part == Component::ParentDir { _ = whole.pop() } else { whole.push(part) }
        }
        Some(Location { path: whole.strip_prefix(&self.root).ok()?.to_str()?.to_owned(), line })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Option<(String, Option<u32>)> {
        let here = PathBuf::from(env!("CARGO_MANIFEST_DIR"));
        let checkout = Checkout { root: here.parent().unwrap().to_owned(), here };
        checkout.named_in(text).map(|location| (location.path, location.line))
    }

    #[test]
    fn a_path_counts_from_the_root() {
        let absolute = concat!(env!("CARGO_MANIFEST_DIR"), "/src/main.rs:7");
        for text in ["src/main.rs:7 in main", "./src/main.rs:7:in 'main'", "cli/src/main.rs:7", absolute] {
            assert_eq!(read(text), Some(("cli/src/main.rs".into(), Some(7))), "{text}");
        }
        assert_eq!(read("src/main.rs > starts"), Some(("cli/src/main.rs".into(), None)));
        assert_eq!(read("tests/test_a.py::test_b"), Some(("tests/test_a.py".into(), None)));
    }

    #[test]
    fn what_is_no_file_of_the_repository_has_no_location() {
        for text in ["orders#show", "/orders/1.json", "shop.tests.Feed", "/usr/lib/orm.py:3", "../../a.py:3", ""] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
