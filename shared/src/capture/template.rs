//! A text that was skimmed, kept so that the next one like it need not be: comparing is much faster than scanning.

use memchr::memchr2;

use super::scanner::{Piece, PieceKind};
use super::spelling::leading_integer;
use super::{Input, Skim, Source, Syntax, ValueKey};

/// A longer text is not copied.
const MOST_BYTES: usize = 16 << 10;

/// Where a text has a literal.
#[derive(Clone, Copy)]
pub(super) struct Gap {
    start: u32,
    end: u32,
    filler: Filler,
}

/// What another text may have there. It can be only what leaves the scanner's view of the text around it unchanged.
#[derive(Clone, Copy)]
enum Filler {
    Integer,
    /// What is between the quotes, if it has no escape. `escape` is a backslash, or the quote again.
    String {
        quote: u8,
        escape: u8,
    },
    /// The same literal, which is then compared as a part of the text that follows.
    Same(Input),
}

impl Gap {
    #[inline(always)]
    pub fn of(text: &[u8], piece: &Piece, literal: Input) -> Gap {
        let (start, end) = (piece.content.start as u32, piece.content.end as u32);
        match piece.kind {
            PieceKind::Number(Some(_)) => Gap { start, end, filler: Filler::Integer },
            PieceKind::String { backslashes, .. } if text[piece.content.end] != b'$' => {
                let quote = text[piece.content.end];
                Gap { start, end, filler: Filler::String { quote, escape: if backslashes { b'\\' } else { quote } } }
            }
            _ => Gap { start: piece.whole.start as u32, end: piece.whole.start as u32, filler: Filler::Same(literal) },
        }
    }
}

#[derive(Default)]
pub struct Template {
    text: Vec<u8>,
    gaps: Vec<Gap>,
    /// None while no text fits.
    read_as: Option<u64>,
}

impl Template {
    /// `skim` has just read `text`.
    #[inline]
    pub fn keep(&mut self, text: &[u8], source: Source, syntax: &Syntax, skim: &Skim) {
        let is_fit = text.len() <= MOST_BYTES;
        self.read_as = is_fit.then(|| syntax.seed(source));
        if is_fit {
            text.clone_into(&mut self.text);
            self.gaps.clone_from(&skim.gaps);
        }
    }

    /// None unless `text` differs from the kept one only in simple literals, and so has its skim key and comments.
    /// It leaves in `literals` what a skim would find under `key`, which must be the kept text's, and tells
    /// whether that is what they held before.
    #[inline(always)]
    pub fn fit(
        &self,
        text: &[u8],
        source: Source,
        syntax: &Syntax,
        key: ValueKey,
        literals: &mut Vec<Input>,
    ) -> Option<bool> {
        if self.read_as != Some(syntax.seed(source)) {
            None
        } else if self.gaps.is_empty() {
            let is_unchanged = literals.is_empty();
            literals.clear();
            (text == self.text).then_some(is_unchanged)
        } else {
            self.fill(text, key, literals)
        }
    }

    fn fill(&self, mut rest: &[u8], key: ValueKey, literals: &mut Vec<Input>) -> Option<bool> {
        let (mut code_start, mut is_unchanged) = (0, literals.len() == self.gaps.len());
        if !is_unchanged {
            literals.resize(self.gaps.len(), Input::UNKNOWN);
        }
        for (gap, literal) in self.gaps.iter().zip(literals) {
            rest = rest.strip_prefix(self.text.get(code_start..gap.start as usize)?)?;
            let (found, length) = match gap.filler {
                Filler::Integer => leading_integer(rest).map(|(number, digits)| (key.integer(number), digits))?,
                Filler::String { quote, escape } => string_at(rest, quote, escape, key)?,
                Filler::Same(kept) => (kept, 0),
            };
            is_unchanged &= std::mem::replace(literal, found) == found;
            (rest, code_start) = (rest.get(length..)?, gap.end as usize);
        }
        (rest == self.text.get(code_start..)?).then_some(is_unchanged)
    }

    /// The memory that it holds, roughly.
    pub fn bytes(&self) -> usize {
        self.text.capacity() + self.gaps.capacity() * size_of::<Gap>()
    }
}

#[inline(never)]
fn string_at(text: &[u8], quote: u8, escape: u8, key: ValueKey) -> Option<(Input, usize)> {
    memchr2(quote, escape, text).map(|length| (key.text(&text[..length]), length))
}
