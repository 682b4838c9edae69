//! Several statements that a client sent to MariaDB as one text. Each is written before it runs, like any other.

use std::collections::VecDeque;
use std::ops::Range;

use query_audit_shared::capture::{Operation, Source, Syntax, normalise, split_statements};

use crate::server::{RawText, Thd};

pub struct Batch {
    /// In UTF-8.
    text: Vec<u8>,
    /// Where the server keeps its own copy.
    addresses: Range<usize>,
    /// The stretches between semicolons, from the running statement on. A compound statement spans several.
    pieces: VecDeque<Range<usize>>,
    split_as: Syntax,
}

impl Batch {
    #[inline]
    pub fn of(text: RawText, thd: Thd) -> Option<Batch> {
        memchr::memchr(b';', text.bytes).and_then(|_| Batch::split(text, thd))
    }

    #[cold]
    fn split(raw: RawText, thd: Thd) -> Option<Batch> {
        let (text, syntax, start) = (raw.readable(thd), thd.syntax(), raw.bytes.as_ptr().addr());
        let pieces = VecDeque::from(split_statements(&text, &syntax));
        let addresses = start..start + raw.bytes.len();
        (pieces.len() > 1).then(|| Batch { text: text.into_owned(), addresses, pieces, split_as: syntax })
    }

    /// Whether an event's text is a part of the batch, and not that of a statement nested in it.
    pub fn holds(&self, text: RawText) -> bool {
        self.addresses.contains(&text.bytes.as_ptr().addr())
    }

    /// The statement that runs next. It is empty where only the server's parser can tell how long it is.
    pub fn next(&mut self, thd: Thd) -> Option<&[u8]> {
        let (syntax, start) = (thd.syntax(), self.pieces.front()?.start);
        if syntax != self.split_as {
            let pieces = split_statements(&self.text[start..], &syntax).into_iter();
            (self.pieces, self.split_as) =
                (pieces.map(|piece| start + piece.start..start + piece.end).collect(), syntax);
        }
        let piece = &self.text[self.pieces.front()?.clone()];
        let is_simple = || {
            let shape = normalise(piece, Source::Client, &syntax).shape;
            shape.operation != Operation::Other
                || shape.tokens().first().is_some_and(|word| word.is_any(&["CALL", "EXECUTE"]))
        };
        Some(if self.pieces.len() == 1 || is_simple() { piece } else { &[] })
    }

    /// Moves past the statement that has just ended with this text.
    pub fn pass(&mut self, ended: RawText, thd: Thd) {
        let Some(piece) = self.pieces.pop_front().filter(|_| self.holds(ended)) else { return };
        let start = piece.end - self.text[piece.clone()].trim_ascii_start().len();
        let end = start + ended.readable(thd).len();
        while self.pieces.pop_front_if(|piece| piece.start < end).is_some() {}
    }
}
