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

/// Reads PostgreSQL's `{1,2}`, `[0:1]={1,2}` or `{"a b",NULL}`, and adds its items to `items`. None if it is no array.
pub(super) fn array_literal(text: &[u8], key: ValueKey, items: &mut Vec<Value>) -> Option<Input> {
    let mut text = text.trim_ascii();
    if text.starts_with(b"[") {
        text = text[memchr::memchr(b'=', text)? + 1..].trim_ascii();
    }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capture::{Normalised, Syntax};
    use crate::engine::{Engine, Server};
    use crate::schema::TypeFamily;

    fn values(sql: &str) -> Vec<Value> {
        Normalised::with_values(sql, &Syntax::new(Server { engine: Engine::Postgres, version: 160_000 }), &[]).1
    }

    fn identities(values: &[Value]) -> Vec<u64> {
        values.iter().map(|value| value.identity()).collect()
    }

    #[test]
    fn each_list_keeps_its_items() {
        let call = values(
            r#"SELECT 9 WHERE a IN (1, 2, 1) AND b IN (3, 3) AND (c, d) IN ((4, 5), (4, 6))
               AND e = ANY ('{7, "a,\"b", {NULL}, "NULL"}'::text[]) AND f = ANY ('{8}') AND g = '{1,2}'
               AND h = ANY ('[0:1]={1,2}') AND i = ANY ((SELECT '{3,4}')::int[])"#,
        );
        let wanted = ["9", "1, 2, 1", "3", "4", "5, 6", r#"7, 'a,"b', NULL, 'NULL'"#, "8", "'{1,2}'", "1, 2", "3, 4"];
        for (slot, wanted) in wanted.into_iter().enumerate() {
            assert_eq!(identities(items(&call, slot).unwrap()), identities(&values(&format!("SELECT {wanted}"))));
        }
    }

    #[test]
    fn long_lists_and_inserted_rows_keep_none() {
        let list = |length: usize| (0..length).map(|item| item.to_string()).collect::<Vec<_>>().join(",");
        let kept = |sql: String| items(&values(&sql), 0).map(<[_]>::len);
        assert_eq!(kept(format!("SELECT a IN ({})", list(MAX_ITEMS))), Some(MAX_ITEMS));
        assert_eq!(kept(format!("SELECT a IN ({})", list(MAX_ITEMS + 1))), None);
        assert_eq!(kept("INSERT INTO t VALUES (1), (2)".into()), None);
    }

    #[test]
    fn spellings_are_one_value_only_to_a_column_that_reads_them_so() {
        let uuid = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11";
        let uuids = format!("'{uuid}', '{}', '{{{uuid}}}', '{}'", uuid.to_uppercase(), uuid.replace('-', ""));
        for (family, same, other) in [
            (TypeFamily::Integer, "7, 7.00, '007', '+7', ' 7'", "7.5"),
            (TypeFamily::Uuid, &uuids, "'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A12'"),
        ] {
            let call = values(&format!("SELECT {same}, {other}"));
            let [usual, respelled @ .., other] = &call[..] else { unreachable!() };
            assert_ne!(usual.identity_as(family), other.identity_as(family));
            for value in respelled {
                assert_eq!(usual.identity_as(family), value.identity_as(family));
                assert_ne!(usual.identity_as(TypeFamily::Text), value.identity_as(TypeFamily::Text));
            }
        }
    }
}
