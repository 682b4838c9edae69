//! Where the servers' lexers see characters, in the character sets whose later bytes may look like ASCII.

/// Splits a text into runs of ASCII, and other runs that can be converted by themselves.
pub fn units<'a>(mut text: &'a [u8], charset: &[u8], backslash_escapes: bool) -> impl Iterator<Item = &'a [u8]> {
    let mut is_escaped = false;
    std::iter::from_fn(move || {
        let is_ascii = text.first()?.is_ascii();
        let run = || text.iter().take_while(|byte| byte.is_ascii() == is_ascii).count();
        let length = match character(text, charset).filter(|_| !is_ascii) {
            // A backslash escapes one byte, and drivers put one before a byte that only looks like a character's first.
            Some(_) if is_escaped => 1,
            length => length.unwrap_or_else(run),
        };
        let unit;
        (unit, text) = text.split_at(length);
        let backslashes = unit.iter().rev().take_while(|&&byte| byte == b'\\').count();
        is_escaped = backslash_escapes && is_ascii && backslashes % 2 == 1;
        Some(unit)
    })
}

/// The length of the first character. None in a character set in which a byte below 128 is always ASCII.
fn character(text: &[u8], charset: &[u8]) -> Option<usize> {
    match (charset, text) {
        (b"gb18030", [0x81..=0xfe, b'0'..=b'9', 0x81..=0xfe, b'0'..=b'9', ..]) => Some(4),
        (b"gbk" | b"gb18030", [0x81..=0xfe, 0x40..=0x7e | 0x80..=0xfe, ..])
        | (b"big5", [0xa1..=0xf9, 0x40..=0x7e | 0xa1..=0xfe, ..])
        | (b"sjis" | b"cp932", [0x81..=0x9f | 0xe0..=0xfc, 0x40..=0x7e | 0x80..=0xfc, ..])
        | (b"euckr", [0x81..=0xfe, b'A'..=b'Z' | b'a'..=b'z' | 0x81..=0xfe, ..]) => Some(2),
        (b"gbk" | b"gb18030" | b"big5" | b"sjis" | b"cp932" | b"euckr", _) => Some(1),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quote_or_backslash_is_part_of_a_character_only_where_the_server_takes_it_so() {
        let cases: [(&str, &[u8], &[u8]); 7] = [
            ("gbk", b"'\xbf' '\xbf\\'", b"'|\xbf|' '|\xbf\\|'"),
            ("gbk", b"\\\xbf\\' \\\\\xbf\\", b"\\|\xbf|\\' \\\\|\xbf\\"),
            ("euckr", b"\xbf\\'\xbfA", b"\xbf|\\'|\xbfA"),
            ("big5", b"\x81\xa5\\\x81\\", b"\x81|\xa5\\|\x81|\\"),
            ("sjis", b"\xb1\\'\x95\\\xb1", b"\xb1|\\'|\x95\\|\xb1"),
            ("gb18030", b"\x810\x810\x810'", b"\x810\x810|\x81|0'"),
            ("ujis", b"a\xa4\xa2\x8f'", b"a|\xa4\xa2\x8f|'"),
        ];
        for (charset, text, wanted) in cases {
            assert_eq!(units(text, charset.as_bytes(), true).collect::<Vec<_>>().join(&b'|'), wanted, "{charset}");
        }
    }
}
