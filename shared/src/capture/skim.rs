//! The one pass that tells which statement a text is, and finds its literals.

use std::hash::Hasher;
use std::ops::Range;

use foldhash::SharedSeed;
use foldhash::quality::FoldHasher;

use super::scanner::{Piece, PieceKind, Scanner};
use super::template::Gap;
use super::value::{mix, unescape};
use super::{Input, Recipe, Source, Syntax, Tags, Value, ValueKey, items, tags};

/// What one text holds. Its buffers are reused from call to call.
#[derive(Clone, Default)]
pub struct Skim {
    /// Equal for texts that differ only in their literals and in what their comments say.
    pub key: u64,
    pub literals: Vec<Input>,
    pub(super) gaps: Vec<Gap>,
    /// The items of the literals that are arrays, by the literal's number.
    pub(super) arrays: Vec<(u32, Vec<Value>)>,
    /// Equal for equal comments, and 0 if there is none that could hold tags.
    pub comments_key: u64,
    comments: Vec<Range<usize>>,
}

impl Skim {
    #[inline]
    pub fn read(&mut self, text: &[u8], source: Source, syntax: &Syntax, values: ValueKey) {
        let read = if syntax.is_postgres() { Skim::read_as::<true> } else { Skim::read_as::<false> };
        read(self, text, source, syntax, values);
    }

    fn read_as<const POSTGRES: bool>(&mut self, text: &[u8], source: Source, syntax: &Syntax, values: ValueKey) {
        self.literals.clear();
        self.gaps.clear();
        self.comments.clear();
        self.comments_key = 0;
        // The hash mixes its seed with the text bit by bit, so settings must differ in many bits.
        let mut key = mix(syntax.seed(source));
        let (mut scanner, mut code_start) = (Scanner::new(text, syntax), 0);
        while scanner
            .advance::<POSTGRES, _>(
                #[inline(always)]
                |piece| {
                    key = hash(&text[code_start..piece.whole.start], key).wrapping_add(mark(piece.kind));
                    code_start = piece.whole.end;
                    self.take(text, piece, values);
                },
            )
            .is_some()
        {}
        self.key = hash(&text[code_start..], key);
    }

    #[inline(always)]
    fn take(&mut self, text: &[u8], piece: Piece, values: ValueKey) {
        if piece.kind != PieceKind::Comment {
            let literal = values.literal(text, &piece);
            self.literals.push(literal);
            self.gaps.push(Gap::of(text, &piece, literal));
        } else if !piece.content.is_empty() {
            self.comments_key = hash(&text[piece.content.clone()], self.comments_key) | 1;
            self.comments.push(piece.content);
        }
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

    /// Equal for equal tags, and 0 for none. `text` is the one that was read last.
    pub fn tags_key(&self, text: &[u8]) -> u64 {
        self.comments.iter().fold(0, |key, comment| tags::hash(&text[comment.clone()], key))
    }

    pub fn tags(&self, text: &[u8], syntax: &Syntax) -> Tags {
        Tags::read(self.comments.iter().map(|comment| &text[comment.clone()]), syntax)
    }
}

fn mark(kind: PieceKind) -> u64 {
    match kind {
        PieceKind::Number(_) => 1,
        PieceKind::String { .. } => 2,
        PieceKind::Unterminated => 3,
        PieceKind::Comment => 4,
    }
}

/// Keys are never stored, so this need not stay the same from one release to the next.
#[inline(always)]
fn hash(code: &[u8], seed: u64) -> u64 {
    let mut hasher = FoldHasher::with_seed(seed, SharedSeed::global_fixed());
    hasher.write(code);
    hasher.finish()
}
