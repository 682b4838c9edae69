//! Reads and writes the JSON files that users keep: run files and baselines.

use std::io::{self, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::ser::{Formatter, Serializer};

pub const FORMAT: u64 = 1;

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("it is empty")]
    Empty,
    #[error("it is cut short, at line {0}")]
    Truncated(usize),
    #[error("it is not UTF-8 text")]
    Encoding,
    #[error("it is larger than {} MiB, the limit for a {name}", limit >> 20)]
    TooLarge { name: &'static str, limit: usize },
    #[error("it has format {0}, and this query-audit reads format {FORMAT}: upgrade it")]
    Newer(u64),
    #[error("it is not a {name}: {cause}")]
    Invalid { name: &'static str, cause: String },
}

pub trait JsonFile: DeserializeOwned {
    /// What users call it.
    const NAME: &str;
    const MAX_BYTES: usize;

    fn format(&self) -> u64;

    /// Checks what its types do not.
    fn check(&self) -> Result<(), String>;

    /// What a file stands for that is written in a short form.
    fn from_short_form(_json: &str) -> Option<Self> {
        None
    }

    fn check_size(bytes: u64) -> Result<(), FileError> {
        let fits = bytes <= Self::MAX_BYTES as u64;
        fits.then_some(()).ok_or(FileError::TooLarge { name: Self::NAME, limit: Self::MAX_BYTES })
    }

    fn parse(bytes: &[u8]) -> Result<Self, FileError> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u64,
        }
        Self::check_size(bytes.len() as u64)?;
        let json = str::from_utf8(bytes).map_err(|error| match error.error_len() {
            None => FileError::Truncated(bytes.split(|&byte| byte == b'\n').count()),
            Some(_) => FileError::Encoding,
        })?;
        let json = json.trim_start_matches('\u{feff}');
        let invalid = |cause| FileError::Invalid { name: Self::NAME, cause };
        match serde_json::from_str::<Self>(json) {
            Ok(file) if file.format() > FORMAT => Err(FileError::Newer(file.format())),
            Ok(file) => file.check().map(|()| file).map_err(invalid),
            Err(_) if json.trim().is_empty() => Err(FileError::Empty),
            Err(error) => match serde_json::from_str(json) {
                Ok(Versioned { format }) if format > FORMAT => Err(FileError::Newer(format)),
                _ if error.is_eof() => Err(FileError::Truncated(error.line())),
                _ => Self::from_short_form(json).ok_or_else(|| invalid(error.to_string())),
            },
        }
    }
}

/// With a line for each field of the value, and for each row of those. That diffs well, and stays small.
pub fn to_json(value: &impl Serialize) -> String {
    let mut json = Vec::new();
    value.serialize(&mut Serializer::with_formatter(&mut json, RowPerLine::default())).expect("every key is a string");
    String::from_utf8(json).expect("JSON is UTF-8")
}

#[derive(Default)]
struct RowPerLine {
    depth: usize,
    is_empty: bool,
}

impl RowPerLine {
    const INDENTS: [&[u8]; 3] = [b"\n", b"\n  ", b"\n    "];

    fn open<W: Write + ?Sized>(&mut self, out: &mut W, bracket: &[u8]) -> io::Result<()> {
        (self.depth, self.is_empty) = (self.depth + 1, true);
        out.write_all(bracket)
    }

    fn item<W: Write + ?Sized>(&mut self, out: &mut W, is_first: bool) -> io::Result<()> {
        self.is_empty = false;
        if !is_first {
            out.write_all(b",")?;
        }
        out.write_all(Self::INDENTS.get(self.depth).copied().unwrap_or(if is_first { b"" } else { b" " }))
    }

    fn close<W: Write + ?Sized>(&mut self, out: &mut W, bracket: &[u8]) -> io::Result<()> {
        if !std::mem::take(&mut self.is_empty) && self.depth < Self::INDENTS.len() {
            out.write_all(Self::INDENTS[self.depth - 1])?;
        }
        self.depth -= 1;
        out.write_all(bracket)
    }
}

impl Formatter for RowPerLine {
    fn begin_array<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.open(out, b"[")
    }

    fn begin_array_value<W: Write + ?Sized>(&mut self, out: &mut W, is_first: bool) -> io::Result<()> {
        self.item(out, is_first)
    }

    fn end_array<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, b"]")
    }

    fn begin_object<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.open(out, b"{")
    }

    fn begin_object_key<W: Write + ?Sized>(&mut self, out: &mut W, is_first: bool) -> io::Result<()> {
        self.item(out, is_first)
    }

    fn begin_object_value<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(b": ")
    }

    fn end_object<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, b"}")
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_row_has_a_line() {
        let value = serde_json::json!({"none": [], "rows": [{"a": [1, []], "b": {}}, 2]});
        let expected = "{\n  \"none\": [],\n  \"rows\": [\n    {\"a\": [1, []], \"b\": {}},\n    2\n  ]\n}";
        assert_eq!(super::to_json(&value), expected);
    }
}
