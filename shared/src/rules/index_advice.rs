//! The indexes that findings ask for.

#[derive(Clone, Debug, PartialEq)]
pub struct IndexAdvice {}

/// Rewrites the fixes of a run's open findings, so that together they name the fewest indexes that serve them all.
pub fn merge_index_advice(_problems: &mut [&mut super::Problem]) {}
