//! Reads what a server says of itself. The code inside the server and the command ask alike, each in its own way.

pub mod generated_names;
pub mod mysql;
pub mod postgres;
