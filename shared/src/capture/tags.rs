//! Tags in comments: sqlcommenter's `key='value'`, and the `key:value` of marginalia and Rails.

use memchr::memchr;
use percent_encoding::percent_decode;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Syntax;

/// A longer value is cut, so that comments cannot fill the journal.
const MAX_VALUE_BYTES: usize = 2048;

/// The tags that we read. All others are dropped with their comment.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tags {
    pub test: Option<String>,
    pub file: Option<String>,
    pub line: Option<String>,
    pub function: Option<String>,
    pub source_location: Option<String>,
    pub controller: Option<String>,
    pub action: Option<String>,
    pub route: Option<String>,
}

type Field = fn(&mut Tags) -> &mut Option<String>;

fn field(key: &[u8]) -> Option<Field> {
    Some(match key {
        b"test" => |tags| &mut tags.test,
        b"file" => |tags| &mut tags.file,
        b"line" => |tags| &mut tags.line,
        b"function" => |tags| &mut tags.function,
        b"source_location" => |tags| &mut tags.source_location,
        b"controller" => |tags| &mut tags.controller,
        b"action" => |tags| &mut tags.action,
        b"route" => |tags| &mut tags.route,
        _ => return None,
    })
}

impl Tags {
    pub(super) fn read<'a>(comments: impl Iterator<Item = &'a [u8]>, syntax: &Syntax) -> Tags {
        let mut tags = Tags::default();
        for pair in comments.flat_map(pairs).filter(|pair| !pair.value.is_empty()) {
            let Some(field) = field(pair.key) else { continue };
            let raw = syntax.decode(&pair.value[..pair.value.len().min(MAX_VALUE_BYTES)]);
            let value = if pair.quoted {
                // Python's sqlcommenter doubles each percent sign, for drivers that do not always undo that.
                let raw = raw.replace("\\'", "'").replace("%%", "%");
                percent_decode(raw.as_bytes()).decode_utf8_lossy().into_owned()
            } else {
                raw.into_owned()
            };
            *field(&mut tags) = Some(value.replace('\0', ""));
        }
        tags
    }

    /// The place in the application's code, as exactly as the tags tell it.
    pub fn origin(&self) -> Option<String> {
        let join = |left: &Option<String>, glue: &str, right: &Option<String>| match (left, right) {
            (Some(left), Some(right)) => Some(format!("{left}{glue}{right}")),
            _ => left.clone().or_else(|| right.clone()),
        };
        let place = join(&self.file, ":", &self.line).or_else(|| self.source_location.clone());
        join(&place, " in ", &self.function)
            .or_else(|| join(&self.controller, "#", &self.action))
            .or_else(|| self.route.clone())
    }
}

/// Folds the tags that we read into `key`. A `traceparent`, which differs on every call, changes nothing.
pub(super) fn hash(comment: &[u8], key: u64) -> u64 {
    let known = pairs(comment).filter(|pair| field(pair.key).is_some());
    known.fold(key, |key, pair| xxh3_64_with_seed(pair.whole, key) | 1)
}

struct Pair<'a> {
    whole: &'a [u8],
    key: &'a [u8],
    value: &'a [u8],
    quoted: bool,
}

/// Stops at the first thing that is no pair, so prose such as `test: fix me` has none.
fn pairs(comment: &[u8]) -> impl Iterator<Item = Pair<'_>> {
    let mut rest = comment.trim_ascii();
    std::iter::from_fn(move || {
        let key_end = rest.iter().position(|byte| matches!(byte, b'=' | b':' | b' '))?;
        let (value, end, quoted) = match rest[key_end..] {
            [b'=', b'\'', ..] => {
                let mut end = key_end + 2;
                end += memchr(b'\'', &rest[end..])?;
                while rest[end - 1] == b'\\' {
                    end += 1 + memchr(b'\'', &rest[end + 1..])?;
                }
                (&rest[key_end + 2..end], end + 1, true)
            }
            [b':', first, ..] if first != b' ' => {
                let end = memchr(b',', &rest[key_end..]).map_or(rest.len(), |length| key_end + length);
                (&rest[key_end + 1..end], end, false)
            }
            _ => return None,
        };
        let pair = Pair { whole: &rest[..end], key: &rest[..key_end], value, quoted };
        rest = rest[end..].trim_ascii_start().strip_prefix(b",").unwrap_or_default().trim_ascii_start();
        Some(pair)
    })
}
