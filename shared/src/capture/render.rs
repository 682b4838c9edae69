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
    let (mut text, mut hashed) = (String::new(), Vec::new());
    let (mut shown_slots, mut cut) = (0, false);
    for (index, item) in items.iter().enumerate() {
        let shown = show(item, &mut hashed, syntax);
        hashed.push(0);
        cut |= index >= MAX_TOKENS || text.len() + shown.len() > MAX_TEXT_BYTES;
        if cut {
            continue;
        }
        if index > 0 && is_spaced(&items[..index], item) {
            text.push(' ');
        }
        if *item == Item::Slot {
            slots[shown_slots].at = text.len() as u32;
            shown_slots += 1;
        }
        text.push_str(&shown);
    }
    slots.truncate(shown_slots);
    let truncated = cut || broken;
    if truncated {
        text.push_str(" ...");
    }
    hashed.extend(broken.then_some(b'\''));
    Rendered { text, fingerprint: Fingerprint(xxh3_64(&hashed)), truncated }
}

/// Returns the item's text, and appends to `hashed` a spelling that is the same for all that mean the same.
fn show<'a>(item: &Item<'a>, hashed: &mut Vec<u8>, syntax: &Syntax) -> std::borrow::Cow<'a, str> {
    let (tag, shown) = match *item {
        Item::Keyword(keyword) => (b'k', keyword.into()),
        Item::Symbol(text) => (b's', syntax.decode(text)),
        Item::Verbatim(text) => (b'v', syntax.decode(text)),
        Item::Slot => (b'?', "?".into()),
        Item::Name { lexeme, is_table } => {
            let (name, quoted) = (lexeme.name(syntax), lexeme.kind == Kind::QuotedName);
            let minds_case = if syntax.is_postgres() { quoted } else { is_table };
            let folded = if minds_case { name.clone() } else { name.to_ascii_lowercase() };
            hashed.push(b'n');
            hashed.extend(folded.as_bytes());
            let quote = char::from(syntax.server.engine.name_quote()).to_string();
            return match (quoted, syntax.is_postgres()) {
                (true, _) => format!("{quote}{}{quote}", name.replace(&quote, &quote.repeat(2))).into(),
                (false, true) => folded.into(),
                (false, false) => name.into(),
            };
        }
    };
    hashed.push(tag);
    hashed.extend(shown.as_bytes());
    shown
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
