//! Other ways to write an integer or a UUID, which a column of that type reads as the same value.

/// Only the spelling that the number itself would print as, so that `'007'` and `'7'` stay two values.
#[inline]
pub(super) fn canonical_integer(text: &[u8]) -> Option<i64> {
    let (digits, sign) = text.strip_prefix(b"-").map_or((text, 1), |digits| (digits, -1));
    if !matches!(digits, [b'0'] | [b'1'..=b'9', ..]) {
        return None;
    }
    let add = |sum: i64, byte: &u8| sum.checked_mul(10)?.checked_add(char::from(*byte).to_digit(10)?.into());
    Some(digits.iter().try_fold(0, add)? * sign)
}

/// The same for the digits that a text starts with, and how many they are. None for more than 18, too.
#[inline(always)]
pub(super) fn leading_integer(text: &[u8]) -> Option<(i64, usize)> {
    let (mut number, mut digits) = (0_i64, 0);
    while let Some(digit @ 0..=9) = text.get(digits).map(|byte| byte.wrapping_sub(b'0')) {
        (number, digits) = (number.wrapping_mul(10).wrapping_add(digit.into()), digits + 1);
    }
    (digits == 1 || ((2..=18).contains(&digits) && text[0] != b'0')).then_some((number, digits))
}

/// As in `007`, `+7` or `7.00`.
#[inline]
pub(super) fn respelled_integer(text: &[u8]) -> Option<i64> {
    let may_be = |byte: &u8| matches!(byte, b'0'..=b'9' | b'.' | b' ');
    if !text.get(1..)?.iter().all(may_be) {
        return None;
    }
    let text = str::from_utf8(text).ok()?.trim_ascii();
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    fraction.bytes().all(|digit| digit == b'0').then(|| whole.parse().ok())?
}

/// The usual spelling of a UUID that has capitals, braces or no hyphens.
#[inline]
pub(super) fn respelled_uuid(text: &[u8]) -> Option<[u8; 36]> {
    let is_unusual = match text.len() {
        32 | 38 => text[1].is_ascii_hexdigit(),
        36 => text[8] == b'-' && text.iter().fold(false, |found, byte| found | byte.is_ascii_uppercase()),
        _ => false,
    };
    is_unusual.then(|| usual_uuid(text))?
}

#[inline(never)]
fn usual_uuid(text: &[u8]) -> Option<[u8; 36]> {
    let mut digits = text.iter().filter(|byte| !matches!(byte, b'-' | b'{' | b'}'));
    let mut usual = [b'-'; 36];
    for place in (0..36).filter(|place| !matches!(place, 8 | 13 | 18 | 23)) {
        usual[place] = digits.next().filter(|digit| digit.is_ascii_hexdigit())?.to_ascii_lowercase();
    }
    digits.next().is_none().then_some(usual)
}
