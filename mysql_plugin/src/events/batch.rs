//! Several statements that a client sent to MariaDB as one text. Each is written before it runs, like any other.
//! Each is found only then, too, since the one before may have changed the character set or the quoting.

use std::ops::Range;

use query_audit_shared::capture::{Operation, Source, normalise, split_statements};

use crate::abi::Charset;
use crate::server::{RawText, Thd};

/// How much is read at first to find a statement's end. That doubles until it is enough.
const FIRST_WINDOW: usize = 256;

pub struct Batch {
    /// As the client sent it.
    raw: Vec<u8>,
    /// The one that it was sent in.
    charset: Option<&'static Charset>,
    /// Where the server keeps its own copy.
    addresses: Range<usize>,
    /// Where in `raw` the statement after the running one starts.
    rest: usize,
    /// In UTF-8: the running statement, and some of what follows.
    window: Vec<u8>,
}

impl Batch {
    #[inline]
    pub fn of(text: RawText, thd: Thd) -> Option<Batch> {
        memchr::memchr(b';', text.bytes).and_then(|_| Batch::if_several(text, thd))
    }

    #[cold]
    fn if_several(text: RawText, thd: Thd) -> Option<Batch> {
        let start = text.bytes.as_ptr().addr();
        (split_statements(&text.readable(thd), &thd.syntax()).len() > 1).then(|| Batch {
            raw: text.bytes.to_vec(),
            charset: text.charset,
            addresses: start..start + text.bytes.len(),
            rest: 0,
            window: Vec::new(),
        })
    }

    /// Whether an event's text is a part of the batch, and not that of a statement nested in it.
    pub fn holds(&self, text: RawText) -> bool {
        self.addresses.contains(&text.bytes.as_ptr().addr())
    }

    /// The statement that runs next. It is empty where only the server's parser can tell how long it is.
    pub fn next(&mut self, thd: Thd) -> Option<&[u8]> {
        let (raw, syntax, charset) = (self.raw.get(self.rest..)?, thd.syntax(), thd.charset().or(self.charset));
        let mut length = FIRST_WINDOW;
        let pieces = loop {
            self.window = RawText { bytes: &raw[..length.min(raw.len())], charset }.readable(thd).into_owned();
            let pieces = split_statements(&self.window, &syntax);
            if pieces.len() > 1 || length >= raw.len() {
                break pieces;
            }
            length *= 2;
        };
        let piece = pieces.first()?.clone();
        // Converting a text keeps its semicolons, so they give the statement's end in `raw`.
        let earlier_semicolons = memchr::memchr_iter(b';', &self.window[..piece.end]).count();
        self.rest += memchr::memchr_iter(b';', raw).nth(earlier_semicolons).unwrap_or(raw.len());
        let piece = &self.window[piece];
        let is_simple = || {
            let shape = normalise(piece, Source::Client, &syntax).shape;
            shape.operation != Operation::Other
                || shape.tokens().first().is_some_and(|word| word.is_any(&["CALL", "EXECUTE"]))
        };
        Some(if pieces.len() == 1 || is_simple() { piece } else { &[] })
    }

    /// Moves past the statement that has just ended with this text. A compound one reaches past its first semicolon.
    pub fn pass(&mut self, ended: RawText) {
        if self.holds(ended) {
            self.rest = self.rest.max(ended.bytes.as_ptr_range().end.addr() - self.addresses.start);
        }
    }
}
