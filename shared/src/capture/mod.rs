//! From a statement's bytes to what the journal keeps of it, which never includes a value.
//!
//! A text that fits no [`Template`] is [`Skim`]med: one pass that hashes the text around its literals and comments.
//! Only a text whose hash is new is lexed and normalised into a [`Shape`], with a [`Recipe`] that turns the literals
//! and parameters of any later call into one [`Value`] for each `?` of that shape.

mod bound;
mod boundaries;
mod class;
mod fragment;
mod items;
mod keywords;
mod lexer;
mod neighbours;
mod normalise;
mod qualifiers;
mod recipe;
mod render;
mod routine;
mod scanner;
mod shape;
mod skim;
mod spelling;
mod syntax;
mod tags;
mod template;
mod value;
mod written;

pub use bound::{Bound, NOTHING_BOUND};
pub use boundaries::{leading_comments_start, only_comments, split_statements};
pub use class::{Class, Operation};
pub use fragment::Fragment;
pub use items::items;
pub use keywords::is_reserved;
pub(crate) use lexer::{Kind as LexemeKind, Lexeme, lex};
pub use normalise::{Normalised, Source, normalise, normalise_in};
pub use recipe::Recipe;
pub use routine::{Unreported, calls_in};
pub use shape::{Fingerprint, MAX_TOKENS, Shape, Slot, SlotKind, Token, TokenKind};
pub use skim::Skim;
pub use syntax::Syntax;
pub use tags::Tags;
pub use template::Template;
pub use value::{Input, Value, ValueKey, ValueKind, mix};
pub use written::{Written, WrittenKind};

#[cfg(test)]
pub(crate) mod tests;
