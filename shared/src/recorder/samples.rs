//! Example calls with their values, kept only where the configuration asks for `samples`.

use std::sync::atomic::Ordering::Relaxed;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::texts::Known;
use super::{Recorder, Text};
use crate::capture::{Class, Operation, Shape, Syntax};
use crate::journal::Sample;

/// A longer call is not sampled.
const MAX_SAMPLE_BYTES: usize = 64 << 10;

/// Passwords are never kept, so neither is a statement that may hold one.
fn is_safe(shape: &Shape) -> bool {
    const SECRET_WORDS: [&str; 6] = ["passw", "passphrase", "pwd", "secret", "crypt", "dblink"];
    let text = shape.text.to_ascii_lowercase();
    shape.class == Class::Call
        && shape.operation != Operation::Other
        && !shape.truncated
        && !SECRET_WORDS.iter().any(|word| text.contains(word))
}

impl Known {
    fn may_be_sampled(&self) -> bool {
        *self.is_safe_to_sample.get_or_init(|| is_safe(&self.shape))
    }
}

impl Recorder {
    /// Whether to give the call that [`Recorder::begin`] just wrote to [`Recorder::sample`].
    #[inline(always)]
    pub fn wants_sample(&self, text: &Text) -> bool {
        let wanted = self.link.as_ref().map_or(0, |link| link.samples);
        wanted > 0
            && text
                .known
                .as_ref()
                .is_some_and(|known| known.samples_taken.load(Relaxed) < wanted && known.may_be_sampled())
    }

    /// Keeps it, if its statement lacks samples and has none with these values.
    pub fn sample(&self, text: &Text, bytes: &[u8], syntax: &Syntax, parameters: Vec<Option<String>>) -> Option<()> {
        let (link, known, shape) = (self.link.as_ref()?, text.known.as_ref()?, self.shape(text)?);
        let key = |purpose: &[u8], number: u64| xxh3_64_with_seed(purpose, known.shape.fingerprint.0 ^ number);
        let free = (0..link.samples).find(|&number| link.journal.look_up(key(b"sample", number.into())).is_none());
        known.samples_taken.store(free.unwrap_or(link.samples), Relaxed);

        let sample = Sample { shape, context: link.context, text: syntax.decode(bytes).trim().to_owned(), parameters };
        let texts = || sample.parameters.iter().flatten().chain([&sample.text]);
        let these =
            key(b"values", text.values().iter().fold(0, |hash, value| xxh3_64_with_seed(&value.0.to_le_bytes(), hash)));
        let is_fit = texts().map(String::len).sum::<usize>() <= MAX_SAMPLE_BYTES
            && !texts().any(|text| text.to_ascii_lowercase().contains("password"));
        let is_new = is_fit && link.journal.look_up(these).is_none();
        if is_new && link.journal.publish(key(b"sample", free?.into()), shape) && link.journal.publish(these, shape) {
            link.journal.append(&sample)?;
        }
        Some(())
    }
}
