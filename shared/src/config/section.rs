//! Reads one table of a TOML document, and words each mistake with its line and the nearest valid name.

use std::ops::Range;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::names::unknown;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ConfigError {
    pub line: usize,
    pub message: String,
}

impl ConfigError {
    pub(super) fn at(text: &str, span: Range<usize>, message: impl Into<String>) -> ConfigError {
        let line = 1 + text.bytes().take(span.start).filter(|&byte| byte == b'\n').count();
        ConfigError { line, message: message.into() }
    }
}

pub(super) fn choose<T: Copy>(name: &str, what: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let found = choices.iter().find(|(valid, _)| valid.eq_ignore_ascii_case(name));
    let names = choices.iter().map(|(valid, _)| *valid);
    let refusal =
        || format!("{} (one of {})", unknown(name, what, names.clone()), names.clone().collect::<Vec<_>>().join(", "));
    found.map(|(_, choice)| *choice).ok_or_else(refusal)
}

pub(super) struct Section<'a> {
    pub text: &'a str,
    pub span: Range<usize>,
    pub table: &'a DeTable<'a>,
}

type Found<T> = Result<Option<T>, ConfigError>;

impl<'a> Section<'a> {
    pub fn error(&self, message: impl Into<String>) -> ConfigError {
        ConfigError::at(self.text, self.span.clone(), message)
    }

    pub fn error_at(&self, key: &str, message: impl Into<String>) -> ConfigError {
        ConfigError::at(self.text, self.table.get(key).map_or(self.span.clone(), Spanned::span), message)
    }

    /// Refuses any key but these.
    pub fn allow(&self, what: &str, valid: &[&str]) -> Result<(), ConfigError> {
        let stranger =
            self.table.keys().filter(|key| !valid.contains(&key.get_ref().as_ref())).min_by_key(|key| key.span().start);
        stranger.map_or(Ok(()), |key| {
            Err(ConfigError::at(self.text, key.span(), unknown(key.get_ref(), what, valid.iter().copied())))
        })
    }

    fn typed<T>(&self, key: &str, wanted: &str, read: impl FnOnce(&'a Spanned<DeValue<'a>>) -> Option<T>) -> Found<T> {
        let Some(value) = self.table.get(key) else { return Ok(None) };
        read(value).map(Some).ok_or_else(|| self.error_at(key, format!("{key} must be {wanted}")))
    }

    pub fn string(&self, key: &str) -> Found<&'a str> {
        self.typed(key, "a string that is not blank", |value| {
            value.get_ref().as_str().filter(|text| !text.trim().is_empty())
        })
    }

    pub fn strings(&self, key: &str) -> Found<Vec<&'a str>> {
        self.typed(key, "a list of strings", |value| {
            value.get_ref().as_array()?.iter().map(|item| item.get_ref().as_str()).collect()
        })
    }

    pub fn flag(&self, key: &str) -> Found<bool> {
        self.typed(key, "true or false", |value| value.get_ref().as_bool())
    }

    pub fn required(&self, key: &str, section: &str) -> Result<&'a str, ConfigError> {
        self.string(key)?.ok_or_else(|| self.error(format!("{section} needs a {key}")))
    }

    pub fn count(&self, key: &str) -> Found<u32> {
        self.typed(key, "a whole number, 0 or more", |value| {
            value.get_ref().as_integer().and_then(|number| u32::from_str_radix(number.as_str(), number.radix()).ok())
        })
    }

    pub fn number(&self, key: &str) -> Found<f64> {
        match self.table.get(key).and_then(|value| value.get_ref().as_float()) {
            Some(float) => self.typed(key, "a number, 0 or more", |_| {
                float.as_str().parse().ok().filter(|&number: &f64| number >= 0.0)
            }),
            None => Ok(self.count(key)?.map(f64::from)),
        }
    }

    pub fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Found<T> {
        self.string(key)?
            .map(|name| choose(name, key, choices).map_err(|message| self.error_at(key, message)))
            .transpose()
    }

    fn inner(&self, value: &'a Spanned<DeValue<'a>>) -> Option<Section<'a>> {
        Some(Section { text: self.text, span: value.span(), table: value.get_ref().as_table()? })
    }

    pub fn section(&self, key: &str) -> Found<Section<'a>> {
        self.typed(key, "a table", |value| self.inner(value))
    }

    /// Reads each `[[key]]`.
    pub fn each<T>(
        &self,
        key: &str,
        read: impl FnMut(&Section<'a>) -> Result<T, ConfigError>,
    ) -> Result<Vec<T>, ConfigError> {
        let sections =
            |value: &'a Spanned<DeValue<'a>>| value.get_ref().as_array()?.iter().map(|item| self.inner(item)).collect();
        let sections: Option<Vec<_>> = self.typed(key, &format!("a list of tables: write [[{key}]]"), sections)?;
        sections.unwrap_or_default().iter().map(read).collect()
    }
}
