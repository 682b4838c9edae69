//! PostgreSQL's lists of libraries to preload.

use std::path::Path;

pub const LIBRARY: &str = "query_audit";

/// Splits at commas outside double quotes, as the server does.
pub fn libraries(list: &str) -> Vec<String> {
    let mut quoted = false;
    let entries = list.split(|character| {
        quoted ^= character == '"';
        character == ',' && !quoted
    });
    let unquote = |entry: &str| match entry.strip_prefix('"').and_then(|entry| entry.strip_suffix('"')) {
        Some(inner) => inner.replace("\"\"", "\""),
        None => entry.to_owned(),
    };
    entries.map(|entry| unquote(entry.trim())).filter(|entry| !entry.is_empty()).collect()
}

/// By its name or its path.
pub fn is_ours(library: impl AsRef<Path>) -> bool {
    library.as_ref().file_stem().is_some_and(|stem| stem == LIBRARY)
}

pub fn loads_ours(list: &str) -> bool {
    libraries(list).iter().any(is_ours)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_preload_list_splits_as_on_the_server() {
        let entries = libraries(r#" auto_explain,"$libdir/a,b" , "say ""hi""", "$libdir/query_audit.so""#);
        assert_eq!(entries, ["auto_explain", "$libdir/a,b", r#"say "hi""#, "$libdir/query_audit.so"]);
        assert!(is_ours(&entries[3]) && !entries[..3].iter().any(is_ours));
        assert!(libraries(r#""""#).is_empty());
    }
}
