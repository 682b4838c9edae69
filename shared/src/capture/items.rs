//! The items of a list or array whose items differ. They follow a call's values, each list with a last word that
//! gives its slot and length. This is part of the journal's format.

use super::{Input, Value, ValueKey};

/// Of a longer list, only the one value that stands for all is kept.
const MAX_ITEMS: usize = 1000;
/// In the place of a value's kind.
const END_OF_LIST: u64 = 0xf;

/// Each value that a slot stands for in one call, in order; or just one, if they are all the same. None for a list
/// of over 1,000 and for the rows of `INSERT ... VALUES`, if they differ.
pub fn items(values: &[Value], slot: usize) -> Option<&[Value]> {
    let value = values.get(slot)?;
    if !value.is_varied() {
        return Some(std::slice::from_ref(value));
    }
    let mut rest = values;
    loop {
        let (end, before) = rest.split_last().filter(|(end, _)| end.0 & END_OF_LIST == END_OF_LIST)?;
        let list;
        (rest, list) = before.split_at(before.len().checked_sub(usize::from((end.0 >> 16) as u16))?);
        if (end.0 >> 32) as usize == slot {
            return Some(list);
        }
    }
}

/// Keeps what follows `start` as the items of `slot`, if they say more than its value does.
pub(super) fn end_list(values: &mut Vec<Value>, slot: usize, start: usize) {
    let length = values.len() - start;
    if values[slot].is_varied() && (2..=MAX_ITEMS).contains(&length) {
        values.push(Value(END_OF_LIST | (length as u64) << 16 | (slot as u64) << 32));
    } else {
        values.truncate(start);
    }
}

/// Reads PostgreSQL's `{1,2}` or `{"a b",NULL}`, and adds its items to `items`. None if it is no array.
pub(super) fn array_literal(text: &[u8], key: ValueKey, items: &mut Vec<Value>) -> Option<Input> {
    let text = text.trim_ascii();
    if !text.starts_with(b"{") || !text.ends_with(b"}") {
        return None;
    }
    let (mut inputs, mut item, mut bytes) = (Vec::new(), Vec::new(), text.iter().copied());
    let (mut in_quotes, mut was_quoted) = (false, false);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => item.extend(bytes.next()),
            b'"' => (in_quotes, was_quoted) = (!in_quotes, true),
            _ if in_quotes => item.push(byte),
            b'{' | b'}' | b',' => {
                match item.trim_ascii() {
                    _ if was_quoted => inputs.push(key.text(&item)),
                    [] => {}
                    bare if bare.eq_ignore_ascii_case(b"null") => inputs.push(Input::NULL),
                    bare => inputs.push(key.text(bare)),
                }
                item.clear();
                was_quoted = false;
            }
            _ if byte.is_ascii_whitespace() && (item.is_empty() || was_quoted) => {}
            _ => item.push(byte),
        }
    }
    Some(Input::array(inputs.into_iter(), items))
}
