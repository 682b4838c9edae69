//! Writes normalised items as the text that people read, and hashes them into the fingerprint.

use xxhash_rust::xxh3::xxh3_64;

use super::lexer::{Kind, Lexeme};
use super::{Fingerprint, MAX_TOKENS, Slot, Syntax};

/// The text is cut here too, so that one cell fits MySQL's smallest usual packet.
const MAX_TEXT_BYTES: usize = 200_000;

#[derive(Clone, Copy, Debug)]
pub(super) enum Item<'a> {
    Keyword(&'static str),
    Name {
        lexeme: Lexeme<'a>,
        is_table: bool,
    },
    Symbol(&'a [u8]),
    /// A variable, or a number that is syntax.
    Verbatim(&'a [u8]),
    Slot,
}

impl PartialEq for Item<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Item::Keyword(a), Item::Keyword(b)) => a == b,
            (Item::Name { lexeme: a, .. }, Item::Name { lexeme: b, .. }) => {
                a.text == b.text || (a.kind == Kind::Word && a.text.eq_ignore_ascii_case(b.text))
            }
            (Item::Symbol(a), Item::Symbol(b)) | (Item::Verbatim(a), Item::Verbatim(b)) => a == b,
            (Item::Slot, Item::Slot) => true,
            _ => false,
        }
    }
}

pub(super) struct Rendered {
    pub text: String,
    pub fingerprint: Fingerprint,
    pub truncated: bool,
}

/// Also tells each slot where its `?` is, and drops those past a cut.
pub(super) fn render(items: &[Item], slots: &mut Vec<Slot>, broken: bool, syntax: &Syntax) -> Rendered {
    let (mut text, mut hashed) = (String::with_capacity(items.len() * 8), Vec::with_capacity(items.len() * 8));
    let (mut shown_slots, mut cut) = (0, false);
    for (index, item) in items.iter().enumerate() {
        let length_before = text.len();
        let is_spaced = index > 0 && is_spaced(&items[..index], item);
        text.extend(is_spaced.then_some(' '));
        let start = text.len();
        write(item, &mut text, &mut hashed, syntax);
        hashed.push(0);
        cut |= index >= MAX_TOKENS || text.len() - usize::from(is_spaced) > MAX_TEXT_BYTES;
        if cut {
            text.truncate(length_before);
        } else if matches!(item, Item::Slot) {
            slots[shown_slots].at = start as u32;
            shown_slots += 1;
        }
    }
    slots.truncate(shown_slots);
    let truncated = cut || broken;
    if truncated {
        text.push_str(" ...");
    }
    hashed.extend(broken.then_some(b'\''));
    Rendered { text, fingerprint: Fingerprint(xxh3_64(&hashed)), truncated }
}

/// Appends the item to `text`, and to `hashed` a spelling that is the same for all that mean the same.
fn write(item: &Item, text: &mut String, hashed: &mut Vec<u8>, syntax: &Syntax) {
    let (tag, shown) = match *item {
        Item::Keyword(keyword) => (b'k', keyword.into()),
        Item::Symbol(bytes) => (b's', syntax.decode(bytes)),
        Item::Verbatim(bytes) => (b'v', syntax.decode(bytes)),
        Item::Slot => (b'?', "?".into()),
        Item::Name { lexeme, is_table } => return write_name(lexeme, is_table, text, hashed, syntax),
    };
    hashed.push(tag);
    hashed.extend(shown.as_bytes());
    text.push_str(&shown);
}

fn write_name(lexeme: Lexeme, is_table: bool, text: &mut String, hashed: &mut Vec<u8>, syntax: &Syntax) {
    let (written, is_quoted) = (syntax.decode(lexeme.text), lexeme.kind == Kind::QuotedName);
    let name = lexeme.unquoted(&written);
    let minds_case = if syntax.is_postgres() { is_quoted } else { is_table };
    hashed.push(b'n');
    hashed.extend(name.bytes().map(|byte| if minds_case { byte } else { byte.to_ascii_lowercase() }));

    let (quote, start) = (char::from(syntax.server.engine.name_quote()), text.len());
    if written.starts_with(quote) {
        text.push_str(&written);
    } else if is_quoted {
        // MySQL's ANSI_QUOTES.
        text.push_str(&format!("`{}`", name.replace('`', "``")));
    } else {
        text.push_str(&name);
        if syntax.is_postgres() {
            text[start..].make_ascii_lowercase();
        }
    }
}

fn is_spaced(before: &[Item], item: &Item) -> bool {
    match (before, item) {
        ([.., Item::Symbol(b"(" | b"[" | b"::")], _) | (_, Item::Symbol(b")" | b"]" | b"[" | b"," | b"::" | b";")) => {
            false
        }
        ([.., Item::Symbol(b".")], Item::Name { .. } | Item::Symbol(b"*")) => false,
        ([.., Item::Name { .. } | Item::Symbol(b")")], Item::Symbol(b".")) => false,
        (
            [.., Item::Keyword("INTO" | "TABLE" | "ON" | "EXISTS" | "REFERENCES" | "COPY"), Item::Name { .. }],
            Item::Symbol(b"("),
        ) => true,
        ([.., Item::Name { lexeme, .. }], Item::Symbol(b"(")) => lexeme.kind != Kind::Word,
        ([.., Item::Keyword("CAST" | "LEFT" | "RIGHT" | "REPLACE" | "MOD")], Item::Symbol(b"(")) => false,
        _ => true,
    }
}
