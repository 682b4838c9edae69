//! The settings of a connection that decide how its statements are read.

use std::borrow::Cow;

use encoding_rs::Encoding;

use super::Source;
use crate::engine::{Engine, Server};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Syntax {
    pub server: Server,
    /// A backslash escapes in a plain string: `standard_conforming_strings` is off, or `NO_BACKSLASH_ESCAPES` unset.
    pub backslash_escapes: bool,
    /// MySQL's `ANSI_QUOTES`: double quotes make a name.
    pub ansi_quotes: bool,
    /// MySQL's `PIPES_AS_CONCAT`. Without it, `||` is normalised to OR.
    pub pipes_as_concat: bool,
    /// Must be one in which every byte below 128 is ASCII. Convert Shift JIS, GBK and Big5 first.
    pub encoding: &'static Encoding,
}

impl Syntax {
    /// The server's default settings, in UTF-8.
    pub fn new(server: Server) -> Self {
        let postgres = server.engine.is_postgres();
        Syntax {
            server,
            backslash_escapes: !postgres,
            ansi_quotes: postgres,
            pipes_as_concat: postgres,
            encoding: encoding_rs::UTF_8,
        }
    }

    pub fn decode<'a>(&self, bytes: &'a [u8]) -> Cow<'a, str> {
        self.encoding.decode_without_bom_handling(bytes).0
    }

    pub(super) fn is_postgres(&self) -> bool {
        self.server.engine.is_postgres()
    }

    /// MySQL has them for the bodies of JavaScript routines.
    pub(super) fn has_dollar_quotes(&self) -> bool {
        self.is_postgres() || (self.server.engine == Engine::MySql && self.server.version >= 80_100)
    }

    /// Differs between settings under which one text can be two statements.
    #[inline]
    pub(crate) fn seed(&self, source: Source) -> u64 {
        let modes = u64::from(self.backslash_escapes) | u64::from(self.ansi_quotes) << 1;
        (std::ptr::from_ref(self.encoding).addr() as u64) << 8
            | (source as u64) << 4
            | u64::from(self.pipes_as_concat) << 2
            | modes
    }
}
