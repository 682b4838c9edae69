//! A statement's text in the client's character set.

use std::borrow::Cow;
use std::ffi::CStr;

use super::{Host, Thd, as_charset};
use crate::abi::Charset;
use crate::{brackets, multibyte};

#[derive(Clone, Copy)]
pub struct RawText<'a> {
    pub bytes: &'a [u8],
    pub charset: Option<&'static Charset>,
}

impl<'a> RawText<'a> {
    /// # Safety
    /// `charset` is null or one of the server's.
    pub unsafe fn new(bytes: &'a [u8], charset: *const Charset) -> Self {
        // SAFETY: the server never frees a character set.
        RawText { bytes, charset: unsafe { charset.as_ref() } }
    }

    pub fn utf8(bytes: &'a [u8]) -> Self {
        RawText { bytes, charset: None }
    }

    /// As the shared crate reads it.
    #[inline]
    pub fn readable(self, thd: Thd) -> Cow<'a, [u8]> {
        let text = self.to_utf8(thd);
        if thd.quotes_in_brackets() {
            brackets::to_backticks(&text, thd.syntax().backslash_escapes).into()
        } else {
            text
        }
    }

    /// In UTF-8, but for the bytes of binary strings. Without this, the second byte of a character in Shift JIS or
    /// GBK could pass for a backslash or a backtick.
    #[inline]
    fn to_utf8(self, thd: Thd) -> Cow<'a, [u8]> {
        let Some(charset) = self.charset else { return Cow::Borrowed(self.bytes) };
        // SAFETY: every character set has a name, and the shortest, such as `gbk`, has four bytes with its zero.
        let is_utf8 = unsafe { charset.name.cast::<[u8; 4]>().read() } == *b"utf8";
        if is_utf8 || self.bytes.is_ascii() { Cow::Borrowed(self.bytes) } else { self.convert(charset, thd) }
    }

    /// Given the whole text, the server's converter would take a quote for the second byte of an invalid character.
    #[cold]
    fn convert(self, charset: &Charset, thd: Thd) -> Cow<'a, [u8]> {
        // SAFETY: the name ends with a zero.
        let name = unsafe { CStr::from_ptr(charset.name) }.to_bytes();
        if name == b"binary" {
            return Cow::Borrowed(self.bytes);
        }
        let mut text = Vec::with_capacity(self.bytes.len());
        for unit in multibyte::units(self.bytes, name, thd.syntax().backslash_escapes) {
            if unit[0].is_ascii() {
                text.extend(unit);
            } else if append_converted(&mut text, unit, charset, thd.host).is_none() {
                text.extend(unit.iter().map(|byte| byte | 0x80));
            }
        }
        Cow::Owned(text)
    }
}

/// It appends nothing if `from` is not valid, or would turn into ASCII, which could be read as syntax.
fn append_converted(text: &mut Vec<u8>, from: &[u8], charset: &Charset, host: &Host) -> Option<()> {
    // No character grows by more than this, so a statement of the largest size, 1 GiB, stays within 32 bits.
    let (start, room, utf8, mut errors) = (text.len(), from.len() * 3, as_charset(host.common.utf8), 0);
    text.resize(start + room, 0);
    // SAFETY: both buffers are passed with their lengths, and both character sets are the server's.
    let length = unsafe {
        (host.common.convert)(text[start..].as_mut_ptr(), room, utf8, from.as_ptr(), from.len(), charset, &mut errors)
    };
    text.truncate(start + length as usize);
    let is_sound = errors == 0 && length > 0 && !text[start..].iter().any(u8::is_ascii);
    if !is_sound {
        text.truncate(start);
    }
    is_sound.then_some(())
}
