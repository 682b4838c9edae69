/// A change in a connection's transaction. Statements in autocommit have none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Boundary {
    /// BEGIN or START TRANSACTION. With MySQL's `autocommit = 0` a transaction starts without one.
    Begin,
    Commit,
    Rollback,
    RollbackToSavepoint,
    /// The connection ended inside a transaction.
    Disconnect,
}

/// The state of the connection when a call started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CallFlags {
    /// Not in autocommit.
    pub in_transaction: bool,
    /// The server refuses a write to a row that changed since the transaction read it: SERIALIZABLE, and
    /// PostgreSQL's REPEATABLE READ.
    pub prevents_lost_updates: bool,
}
