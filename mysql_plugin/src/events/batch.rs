//! Several statements that a client sent to MariaDB as one text. Each is written before it runs, like any other.

use std::collections::VecDeque;
use std::ops::Range;

use query_audit_shared::capture::{Operation, Source, Syntax, normalise, split_statements};

use crate::server::{RawText, Thd};

pub struct Batch {
    /// As the client sent it.
    raw: Vec<u8>,
    /// In UTF-8: all of it, or its end if a statement has changed how the rest is read.
    text: Vec<u8>,
    /// Where the server keeps its own copy.
    addresses: Range<usize>,
    /// The stretches between semicolons, from the running statement on. A compound statement spans several.
    pieces: VecDeque<Range<usize>>,
    read_as: Reading,
}

/// The settings that decide what a text's bytes mean.
#[derive(PartialEq)]
struct Reading {
    syntax: Syntax,
    charset: Option<usize>,
    quotes_in_brackets: bool,
}

impl Reading {
    fn of(thd: Thd) -> Reading {
        let charset = thd.charset().map(|charset| std::ptr::from_ref(charset).addr());
        Reading { syntax: thd.syntax(), charset, quotes_in_brackets: thd.quotes_in_brackets() }
    }
}

impl Batch {
    #[inline]
    pub fn of(text: RawText, thd: Thd) -> Option<Batch> {
        memchr::memchr(b';', text.bytes).and_then(|_| Batch::split(text, thd))
    }

    #[cold]
    fn split(raw: RawText, thd: Thd) -> Option<Batch> {
        let (text, read_as, start) = (raw.readable(thd), Reading::of(thd), raw.bytes.as_ptr().addr());
        let pieces = VecDeque::from(split_statements(&text, &read_as.syntax));
        let addresses = start..start + raw.bytes.len();
        (pieces.len() > 1).then(|| Batch {
            raw: raw.bytes.to_vec(),
            text: text.into_owned(),
            addresses,
            pieces,
            read_as,
        })
    }

    /// Reads the text from `start` on again. Every reading keeps the semicolons, so they give its place in `raw`.
    fn read_again(&mut self, start: usize, thd: Thd) {
        let semicolons_left = memchr::memchr_iter(b';', &self.text[start..]).count();
        let raw_start = memchr::memrchr_iter(b';', &self.raw).nth(semicolons_left).map_or(0, |at| at + 1);
        self.text = RawText { bytes: &self.raw[raw_start..], charset: thd.charset() }.readable(thd).into_owned();
        self.read_as = Reading::of(thd);
        self.pieces = split_statements(&self.text, &self.read_as.syntax).into();
    }

    /// Whether an event's text is a part of the batch, and not that of a statement nested in it.
    pub fn holds(&self, text: RawText) -> bool {
        self.addresses.contains(&text.bytes.as_ptr().addr())
    }

    /// The statement that runs next. It is empty where only the server's parser can tell how long it is.
    pub fn next(&mut self, thd: Thd) -> Option<&[u8]> {
        let (syntax, start) = (thd.syntax(), self.pieces.front()?.start);
        if Reading::of(thd) != self.read_as {
            self.read_again(start, thd);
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
