//! Finds the literals and comments of a text, 16 bytes at a time. The skim and the lexer both stand on this, so
//! they cannot disagree about where a value starts or ends.

use std::convert::identity;
use std::ops::Range;

use memchr::{memchr, memchr2, memmem};
use wide::u8x16;

use super::Syntax;
use super::spelling::leading_integer;
use crate::engine::Engine;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PieceKind {
    /// With its value, if it is a plain integer.
    Number(Option<i64>),
    /// `escape` is the closing quote, if the content holds one that is doubled or any backslash escape.
    String {
        escape: Option<u8>,
        backslashes: bool,
    },
    /// A string or name that never ends: the text's quoting is broken, so any part of it may be a value.
    Unterminated,
    Comment,
}

#[derive(Clone, Debug)]
pub(super) struct Piece {
    pub kind: PieceKind,
    pub whole: Range<usize>,
    /// Without quotes and prefix. Empty for a comment that cannot hold tags.
    pub content: Range<usize>,
}

impl Piece {
    fn new(kind: PieceKind, whole: Range<usize>, content: Range<usize>) -> Option<Piece> {
        Some(Piece { kind, whole, content })
    }

    fn bare_comment(whole: Range<usize>) -> Option<Piece> {
        Piece::new(PieceKind::Comment, whole, 0..0)
    }
}

pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

/// The next byte from `at` on that may start a piece, and whether it is inside a quoted name. Names are not followed,
/// only their quotes counted, since an ORM's statement has hundreds.
#[inline(always)]
fn find_stop<const POSTGRES: bool>(text: &[u8], mut at: usize) -> Option<(usize, bool)> {
    let classify = |window: &[u8; 16]| {
        let bytes = u8x16::from_array(*window);
        let is = |byte: u8| bytes.simd_eq(u8x16::splat(byte));
        let slashes_and_digits = (bytes - u8x16::splat(b'/')).saturating_sub(u8x16::splat(10)).simd_eq(u8x16::splat(0));
        let common = slashes_and_digits | is(b'\'') | is(b'-') | is(b'$');
        let (stops, quotes) = if POSTGRES { (common, is(b'"')) } else { (common | is(b'"') | is(b'#'), is(b'`')) };
        (stops.to_bitmask() as u16, quotes.to_bitmask() as u16)
    };
    let mut earlier_quotes = 0;
    let (stops, quotes) = loop {
        let Some(window) = text.get(at..)?.first_chunk::<16>() else {
            // The last window overlaps the one before, or is padded in front.
            let seen = 16 - (text.len() - at);
            let (stops, quotes) = classify(&text.last_chunk::<16>().copied().unwrap_or_else(|| padded(text)));
            break (stops.checked_shr(seen as u32).filter(|&stops| stops != 0)?, quotes >> seen);
        };
        let (stops, quotes) = classify(window);
        if stops != 0 {
            break (stops, quotes);
        }
        (at, earlier_quotes) = (at + 16, earlier_quotes ^ quotes);
    };
    let quotes_before = earlier_quotes ^ (quotes & (stops - 1) & !stops);
    Some((at + stops.trailing_zeros() as usize, quotes_before.count_ones() % 2 == 1))
}

#[cold]
fn padded(short: &[u8]) -> [u8; 16] {
    let mut padded = [0; 16];
    padded[16 - short.len()..].copy_from_slice(short);
    padded
}

pub(super) struct Scanner<'a> {
    text: &'a [u8],
    syntax: &'a Syntax,
    /// The end of the last piece, which is never inside a quoted name.
    at: usize,
    /// Inside MySQL's `/*! ... */`, whose content the server runs.
    in_version_comment: bool,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a [u8], syntax: &'a Syntax) -> Self {
        Scanner { text, syntax, at: 0, in_version_comment: false }
    }

    /// 0 outside the text.
    fn byte(&self, at: usize) -> u8 {
        self.text.get(at).copied().unwrap_or(0)
    }

    /// The byte `distance` before `at`, or 0 if that belongs to an earlier piece.
    fn before(&self, at: usize, distance: usize) -> u8 {
        if at - self.at >= distance { self.text[at - distance] } else { 0 }
    }

    fn run_end(&self, from: usize, wanted: impl Fn(u8) -> bool) -> usize {
        from + self.text.get(from..).unwrap_or_default().iter().take_while(|&&byte| wanted(byte)).count()
    }

    /// The piece that the byte at `at` belongs to, or else where to look next.
    #[inline(always)]
    fn piece_at(&mut self, at: usize) -> Result<Piece, usize> {
        let piece = match self.text[at] {
            b'0'..=b'9' if is_word_byte(self.before(at, 1)) => return Err(self.run_end(at, is_word_byte)),
            b'0'..=b'9' => return self.number(at).ok_or_else(|| self.run_end(at, is_word_byte)),
            b'$' if self.byte(at + 1).is_ascii_digit() => {
                return Err(self.run_end(at + 1, |byte| byte.is_ascii_digit()));
            }
            b'"' if self.syntax.ansi_quotes => match memchr(b'"', &self.text[at + 1..]) {
                Some(length) => return Err(at + length + 2),
                None => self.unterminated(at),
            },
            b'\'' | b'"' => self.string(at),
            b'$' => self.dollar_string(at),
            _ => self.comment(at),
        };
        piece.ok_or(at + 1)
    }

    /// The usual number, without all the questions that [`Scanner::number`] must ask.
    #[inline(always)]
    fn plain_integer(&self, at: usize) -> Option<Piece> {
        if !matches!(self.text.get(at.wrapping_sub(1)), Some(b' ' | b'(' | b',' | b'=' | b'<' | b'>' | b'-')) {
            return None;
        }
        let (number, digits) = leading_integer(&self.text[at..])?;
        let (kind, end) = (PieceKind::Number(Some(number)), at + digits);
        Piece::new(kind, at..end, at..end)
            .filter(|_| matches!(self.byte(end), 0 | b' ' | b',' | b')' | b';' | b':' | b'\n'))
    }

    #[inline(never)]
    fn number(&self, at: usize) -> Option<Piece> {
        let postgres = self.syntax.is_postgres();
        let digit = |byte: u8| byte.is_ascii_digit() || (postgres && byte == b'_');
        let after_dot = self.before(at, 1) == b'.';
        let qualified = after_dot && matches!(self.before(at, 2), byte if byte == b'`' || is_word_byte(byte));
        let start = if after_dot && !qualified { at - 1 } else { at };
        let mut end = self.run_end(at, digit);
        let based = self.text[at] == b'0' && end == at + 1 && matches!(self.byte(end) | 0x20, b'x' | b'o' | b'b');
        let mut may_be_name = !postgres;
        if based && self.byte(end + 1).is_ascii_hexdigit() {
            end = self.run_end(end + 1, |byte| byte.is_ascii_hexdigit() || digit(byte));
        } else {
            if !after_dot && self.byte(end) == b'.' {
                end = self.run_end(end + 1, digit);
            }
            let exponent = end + 1 + usize::from(matches!(self.byte(end + 1), b'+' | b'-'));
            if self.byte(end) | 0x20 == b'e' && self.byte(exponent).is_ascii_digit() {
                end = self.run_end(exponent, digit);
                may_be_name &= qualified;
            }
        }
        // In MySQL a name may start with a digit, but `1e0from` is two words.
        let is_name = may_be_name && is_word_byte(self.byte(end)) && self.run_end(start, is_word_byte) > end;
        if is_name { None } else { Piece::new(PieceKind::Number(None), start..end, start..end) }
    }

    #[inline(never)]
    fn string(&self, at: usize) -> Option<Piece> {
        let (quote, postgres) = (self.text[at], self.syntax.is_postgres());
        let letter = self.before(at, 1).to_ascii_lowercase();
        let prefix = match letter {
            b'n' | b'x' | b'b' if quote == b'\'' => 1,
            b'e' if postgres => 1,
            b'&' if postgres && self.before(at, 2) | 0x20 == b'u' => 2,
            _ => 0,
        };
        let prefix = if prefix > 0 && is_word_byte(self.before(at, prefix + 1)) { 0 } else { prefix };
        let backslashes = match letter {
            b'e' if prefix > 0 => true,
            b'&' | b'x' | b'b' if prefix > 0 => false,
            _ => self.syntax.backslash_escapes,
        };
        let (mut end, mut escape) = (at + 1, None);
        while let Some(found) =
            memchr2(quote, if backslashes { b'\\' } else { quote }, self.text.get(end..).unwrap_or_default())
        {
            end += found;
            if self.text[end] == b'\\' || self.byte(end + 1) == quote {
                (end, escape) = (end + 2, Some(quote));
            } else if let Some(resumed) = (postgres && backslashes).then(|| self.continuation(end + 1)).flatten() {
                end = resumed;
            } else {
                return Piece::new(PieceKind::String { escape, backslashes }, at - prefix..end + 1, at + 1..end);
            }
        }
        self.unterminated(at - prefix)
    }

    /// PostgreSQL joins strings across a line break, and the second part keeps the escapes of the first.
    fn continuation(&self, from: usize) -> Option<usize> {
        let is_line_end = |byte: u8| matches!(byte, b'\n' | b'\r');
        let mut next = self.run_end(from, |byte| byte.is_ascii_whitespace());
        while self.text[next..].starts_with(b"--") {
            next = self.run_end(self.run_end(next, |byte| !is_line_end(byte)), |byte| byte.is_ascii_whitespace());
        }
        (self.byte(next) == b'\'' && self.text[from..next].iter().any(|&byte| is_line_end(byte))).then_some(next + 1)
    }

    #[inline(never)]
    fn dollar_string(&self, at: usize) -> Option<Piece> {
        let before = self.before(at, 1);
        let is_in_name = is_word_byte(before) || (!self.syntax.is_postgres() && matches!(before, b'.' | b'@'));
        if is_in_name || !self.syntax.has_dollar_quotes() {
            return None;
        }
        let content = self.run_end(at + 1, |byte| byte != b'$' && is_word_byte(byte)) + 1;
        if self.byte(content - 1) != b'$' {
            return None;
        }
        let tag = &self.text[at..content];
        let Some(length) = memmem::find(&self.text[content..], tag) else { return self.unterminated(at) };
        let kind = PieceKind::String { escape: None, backslashes: false };
        Piece::new(kind, at..content + length + tag.len(), content..content + length)
    }

    fn unterminated(&self, start: usize) -> Option<Piece> {
        Piece::new(PieceKind::Unterminated, start..self.text.len(), 0..0)
    }

    #[inline(never)]
    fn comment(&mut self, at: usize) -> Option<Piece> {
        let postgres = self.syntax.is_postgres();
        match (self.text[at], self.byte(at + 1)) {
            (b'/', _) if self.in_version_comment && self.before(at, 1) == b'*' => {
                self.in_version_comment = false;
                Piece::bare_comment(at - 1..at + 1)
            }
            (b'/', b'*') => self.version_comment(at).or_else(|| self.block_comment(at)),
            (b'-', b'-') if !postgres && self.byte(at + 2) > b' ' => None,
            (b'-', b'-') | (b'#', _) => {
                let length = memchr2(b'\n', if postgres { b'\r' } else { b'\n' }, &self.text[at..]);
                Piece::bare_comment(at..length.map_or(self.text.len(), |length| at + length))
            }
            _ => None,
        }
    }

    fn block_comment(&self, at: usize) -> Option<Piece> {
        let deepest = match self.version_start(at) {
            _ if self.syntax.is_postgres() => usize::MAX,
            // A version comment that is left out may hold a comment.
            Some(_) => 2,
            None => 1,
        };
        let (mut end, mut depth) = (at + 2, 1_usize);
        while let Some(found) = memchr(b'*', &self.text[end..]) {
            let star = end + found;
            if found > 0 && self.text[star - 1] == b'/' && depth < deepest {
                (end, depth) = (star + 1, depth + 1);
            } else if self.byte(star + 1) != b'/' {
                end = star + 1;
            } else if depth > 1 {
                (end, depth) = (star + 2, depth - 1);
            } else {
                return Piece::new(PieceKind::Comment, at..star + 2, at + 2..star);
            }
        }
        Piece::bare_comment(at..self.text.len())
    }

    /// Where the version would start, if the comment at `at` is a version comment.
    fn version_start(&self, at: usize) -> Option<usize> {
        match (self.byte(at + 2), self.byte(at + 3)) {
            (b'!', _) if !self.syntax.is_postgres() => Some(at + 3),
            (b'M', b'!') if self.syntax.server.engine == Engine::MariaDb => Some(at + 4),
            _ => None,
        }
    }

    /// The opening of a version comment that this server runs.
    fn version_comment(&mut self, at: usize) -> Option<Piece> {
        let server = self.syntax.server;
        let mariadb = server.engine == Engine::MariaDb;
        let digits = self.version_start(at)?;
        let length = match self.run_end(digits, |byte| byte.is_ascii_digit()) - digits {
            0..5 => 0,
            length => length.min(6),
        };
        let wanted = self.text[digits..digits + length].iter().fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0'));
        // MariaDB leaves out what is meant for MySQL 5.7 and later, whose syntax it may lack.
        let for_mysql_only = mariadb && digits == at + 3 && (50_700..100_000).contains(&wanted);
        if wanted > server.version || for_mysql_only {
            return None;
        }
        self.in_version_comment = true;
        Piece::bare_comment(at..digits + length)
    }
}

impl Scanner<'_> {
    /// Hands the next piece to `take`, which is compiled twice: the usual integer then passes through no memory.
    #[inline(always)]
    pub fn advance<const POSTGRES: bool, T>(&mut self, take: impl FnOnce(Piece) -> T) -> Option<T> {
        let mut at = self.at;
        loop {
            let (stop, in_name) = find_stop::<POSTGRES>(self.text, at)?;
            if in_name {
                at = self.run_end(stop, |byte| byte != if POSTGRES { b'"' } else { b'`' }) + 1;
                continue;
            }
            if let Some(piece) = self.plain_integer(stop) {
                self.at = piece.whole.end;
                return Some(take(piece));
            }
            match self.piece_at(stop) {
                Ok(piece) => {
                    self.at = piece.whole.end;
                    return Some(take(piece));
                }
                Err(next) => at = next,
            }
        }
    }
}

impl Iterator for Scanner<'_> {
    type Item = Piece;

    fn next(&mut self) -> Option<Piece> {
        if self.syntax.is_postgres() { self.advance::<true, _>(identity) } else { self.advance::<false, _>(identity) }
    }
}
