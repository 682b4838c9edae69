//! The tag reader: any comment can be read, and any name that sqlcommenter encodes comes back.

#![no_main]

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use query_audit_fuzz::server_for;
use query_audit_shared::capture::{Skim, Source, Syntax, Tags, ValueKey};

/// Encoded, it still fits the limit on a tag's value.
const LONGEST_NAME: usize = 600;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let syntax = Syntax::new(server_for(input));
    let (key, tags) = read(input, &syntax);
    assert!(key != 0 || tags == Tags::default(), "a connection would not look for these tags");
    let texts = [tags.origin(), tags.test];
    assert!(!texts.iter().flatten().any(|text| text.contains('\0')), "neither XML nor a C string can hold this");

    if let Ok(name) = str::from_utf8(input)
        && (1..=LONGEST_NAME).contains(&name.len())
    {
        let comment = format!("file='a.py',test='{}',traceparent='00'", percent_encode(input, NON_ALPHANUMERIC));
        assert_eq!(read(comment.as_bytes(), &syntax).1.test, Some(name.replace('\0', "")));
    }
});

fn read(comment: &[u8], syntax: &Syntax) -> (u64, Tags) {
    let (text, mut skim) = ([b"SELECT 1 /*", comment, b"*/"].concat(), Skim::default());
    skim.read(&text, Source::Client, syntax, ValueKey(7));
    (skim.tags_key(&text), skim.tags(&text, syntax))
}
