//! Rules about one statement and the schema that it ran against.

registry! {}
