//! Rules about several calls of one test.

registry! {}
