//! A statement's text in the client's character set.

use std::borrow::Cow;
use std::ffi::CStr;

use super::{Host, Thd, as_charset};
use crate::abi::Charset;
use crate::brackets;

#[derive(Clone, Copy)]
pub struct RawText<'a> {
    pub bytes: &'a [u8],
    charset: Option<&'a Charset>,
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
        let text = self.to_utf8(thd.host);
        if thd.quotes_in_brackets() {
            brackets::to_backticks(&text, thd.syntax().backslash_escapes).into()
        } else {
            text
        }
    }

    /// In UTF-8, but for the bytes of binary strings. Without this, the second byte of a character in Shift JIS or
    /// GBK could pass for a backslash or a backtick.
    #[inline]
    fn to_utf8(self, host: &Host) -> Cow<'a, [u8]> {
        let Some(charset) = self.charset else { return Cow::Borrowed(self.bytes) };
        // SAFETY: every character set has a name, and the shortest, such as `gbk`, has four bytes with its zero.
        let is_utf8 = unsafe { charset.name.cast::<[u8; 4]>().read() } == *b"utf8";
        if is_utf8 || self.bytes.is_ascii() { Cow::Borrowed(self.bytes) } else { self.convert(charset, host) }
    }

    #[cold]
    fn convert(self, charset: &Charset, host: &Host) -> Cow<'a, [u8]> {
        // SAFETY: the name ends with a zero.
        if unsafe { CStr::from_ptr(charset.name) } == c"binary" {
            return Cow::Borrowed(self.bytes);
        }
        // No character grows by more than this, so a statement of the largest size, 1 GiB, stays within 32 bits.
        let (mut text, mut errors) = (vec![0; self.bytes.len() * 3], 0);
        let (from, utf8) = (self.bytes, as_charset(host.common.utf8));
        // SAFETY: both buffers are passed with their lengths, and both character sets are the server's.
        let length = unsafe {
            (host.common.convert)(text.as_mut_ptr(), text.len(), utf8, from.as_ptr(), from.len(), charset, &mut errors)
        };
        text.truncate(length as usize);
        Cow::Owned(text)
    }
}
