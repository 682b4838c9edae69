//! Rules about several calls of one test, or about what came of a call.

mod distinct;
mod footprint;
mod mutexes;
mod orm;
mod per_connection;
mod tally;
mod test_ends;
#[cfg(test)]
mod testing;

pub(crate) use footprint::Footprint;
pub(crate) use mutexes::Mutexes;
pub use n_plus_one::key::TableKeys;

registry! {
    n_plus_one,
    n_plus_one_suspect,
    duplicate_query,
    mergeable_queries,
    repeated_single_insert,
    repeated_single_update,
    derived_delete_loads_entities,
    collection_delete_reinsert,
    find_by_id_for_association,
    update_without_where,
    slow_query,
    unindexed_foreign_key,
    lost_update,
    inconsistent_lock_order,
    lock_outside_transaction,
    transaction_left_open,
    implicit_commit,
    hidden_per_row_query,
    repeated_failed_statement,
    blocking_migration,
}
