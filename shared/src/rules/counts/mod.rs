//! Rules about how many calls a test makes.

registry! {}
