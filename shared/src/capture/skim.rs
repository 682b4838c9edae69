//! The one pass that every call pays for.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::scanner::{PieceKind, Scanner};
use super::value::unescape;
use super::{Input, Recipe, Source, Syntax, Tags, Value, ValueKey, items, tags};

/// What one text holds. Its buffers are reused from call to call.
#[derive(Clone, Default)]
pub struct Skim {
    /// Equal for texts that differ only in their literals and in what their comments say.
    pub key: u64,
    pub literals: Vec<Input>,
    /// The items of the literals that are arrays, by the literal's number.
    pub(super) arrays: Vec<(u32, Vec<Value>)>,
    /// Equal for equal tags, and 0 for none.
    pub tags_key: u64,
    comments: Vec<Range<usize>>,
}

impl Skim {
    pub fn read(&mut self, text: &[u8], source: Source, syntax: &Syntax, values: ValueKey) {
        self.literals.clear();
        self.comments.clear();
        self.tags_key = 0;
        let (mut key, mut code_start) = (syntax.seed(source), 0);
        for piece in Scanner::new(text, syntax) {
            let mark = match piece.kind {
                PieceKind::Number => 1,
                PieceKind::String { .. } => 2,
                PieceKind::Unterminated => 3,
                PieceKind::Comment => 4,
            };
            key = hash(&text[code_start..piece.whole.start], key).wrapping_add(mark);
            code_start = piece.whole.end;
            if piece.kind == PieceKind::Comment {
                self.tags_key = tags::hash(&text[piece.content.clone()], self.tags_key);
                self.comments.push(piece.content);
            } else {
                self.literals.push(values.literal(text, &piece));
            }
        }
        self.key = hash(&text[code_start..], key);
    }

    /// Reads as arrays the literals that the text's recipe takes for such. To the skim they were strings.
    #[inline(always)]
    pub fn read_arrays(&mut self, text: &[u8], syntax: &Syntax, recipe: &Recipe, key: ValueKey) {
        if !recipe.array_literals.is_empty() {
            self.scan_for_arrays(text, syntax, &recipe.array_literals, key);
        }
    }

    #[cold]
    fn scan_for_arrays(&mut self, text: &[u8], syntax: &Syntax, wanted: &[u32], key: ValueKey) {
        self.arrays.clear();
        let literals = Scanner::new(text, syntax).filter(|piece| piece.kind != PieceKind::Comment);
        for ((piece, literal), number) in literals.zip(&mut self.literals).zip(0..) {
            if let (PieceKind::String { escape, backslashes }, Ok(_)) = (piece.kind, wanted.binary_search(&number)) {
                let (content, mut found) = (&text[piece.content], Vec::new());
                let unescaped = escape.map(|quote| unescape(content, quote, backslashes));
                *literal =
                    items::array_literal(unescaped.as_deref().unwrap_or(content), key, &mut found).unwrap_or(*literal);
                self.arrays.push((number, found));
            }
        }
    }

    /// The tags of the text that was read last.
    pub fn tags(&self, text: &[u8], syntax: &Syntax) -> Tags {
        Tags::read(self.comments.iter().map(|comment| &text[comment.clone()]), syntax)
    }
}

#[inline(never)]
fn hash(code: &[u8], seed: u64) -> u64 {
    xxh3_64_with_seed(code, seed)
}
