//! The skim against the lexer. A connection lexes only the first text with a skim key, so texts that share a key
//! must share a shape, which then holds nothing of their literals. And a text that fits another's template must have
//! the skim that the template says.
//!
//! The byte 0xFF divides the input into `both, first, second, both, ...`, which makes two texts.

#![no_main]

use query_audit_fuzz::server_for;
use query_audit_shared::capture::{
    Class, Input, Normalised, Skim, SlotKind, Source, Syntax, Template, ValueKey, leading_comments_start, normalise,
    split_statements,
};

const KEY: ValueKey = ValueKey(7);

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (usual, modes) = (Syntax::new(server_for(input)), input.len() / 3);
    let syntax = Syntax {
        backslash_escapes: modes & 1 != 0,
        ansi_quotes: usual.ansi_quotes || modes & 2 != 0,
        pipes_as_concat: usual.pipes_as_concat || modes & 2 != 0,
        ..usual
    };
    let source = [Source::Client, Source::Plan, Source::SyntaxError, Source::Unparsed][modes / 4 % 4];
    let texts = [2, 1].map(|left_out| {
        let parts = input.split(|&byte| byte == 0xFF).enumerate().filter(|(index, _)| index % 3 != left_out);
        parts.flat_map(|(_, part)| part.iter().copied()).collect::<Vec<_>>()
    });
    check_template(&texts, source, &syntax);
    let [(first_skim, first), (second_skim, second)] = texts.map(|text| read(&text, source, &syntax));
    let variant = |skim: &Skim| first.recipe.variant(&skim.literals);
    // `ORDER BY 01` takes the shape of `ORDER BY 1`, or the other way round, which does no harm.
    let may_be_respelled = variant(&first_skim) != 0 && input.contains(&b'0');
    if first_skim.key == second_skim.key && variant(&first_skim) == variant(&second_skim) && !may_be_respelled {
        assert_eq!(first.shape, second.shape);
    }
});

fn check_template([first, second]: &[Vec<u8>; 2], source: Source, syntax: &Syntax) {
    let (mut kept, mut skim, mut template, mut literals) = <(Skim, Skim, Template, Vec<Input>)>::default();
    kept.read(first, source, syntax, KEY);
    template.keep(first, source, syntax, &kept);
    if template.fit(second, source, syntax, KEY, &mut literals).is_some() {
        skim.read(second, source, syntax, KEY);
        assert_eq!((skim.key, skim.comments_key, skim.literals), (kept.key, kept.comments_key, literals));
    }
}

fn read(text: &[u8], source: Source, syntax: &Syntax) -> (Skim, Normalised) {
    let (normalised, mut skim, mut values) = (normalise(text, source, syntax), Skim::default(), Vec::new());
    skim.read(text, source, syntax, KEY);
    skim.read_arrays(text, syntax, &normalised.recipe, KEY);
    normalised.recipe.values(&skim, |_, _| Input::NULL, KEY, &mut values);

    let shape = &normalised.shape;
    assert!(values.len() >= shape.slots.len());
    for (slot, value) in shape.slots.iter().zip(values) {
        assert_eq!(shape.text.as_bytes()[slot.at as usize], b'?');
        if shape.class == Class::Call && slot.kind == SlotKind::Number && slot.items == 1 {
            assert!(value.is_known(), "the skim lacks a literal that the lexer found in {:?}", shape.text);
        }
    }
    shape.tokens();
    assert!(split_statements(text, syntax).into_iter().all(|part| text.get(part).is_some()));
    assert!(leading_comments_start(text, syntax) <= text.len());
    (skim, normalised)
}
