//! Where a connection's transactions start and end, including the ends that no COMMIT or ROLLBACK announces.

use query_audit_shared::capture::Class;
use query_audit_shared::journal::Boundary;
use query_audit_shared::recorder::Recorder;

#[derive(Default)]
pub struct Transaction {
    is_open: bool,
}

impl Transaction {
    /// `in_transaction` is the server's word, which is true all the while that autocommit is off.
    #[inline]
    pub fn follow(&mut self, class: Class, in_transaction: bool, recorder: &mut Recorder) {
        match class {
            Class::Begin => {
                self.end(Boundary::Commit, recorder);
                recorder.boundary(Boundary::Begin);
                self.is_open = true;
            }
            Class::Commit => self.end(Boundary::Commit, recorder),
            Class::Rollback => self.end(Boundary::Rollback, recorder),
            // MySQL has committed already, but the boundary belongs after the statement.
            Class::SchemaChange => {}
            // After LOCK TABLES, for one.
            _ if !in_transaction => self.end(Boundary::Commit, recorder),
            Class::RollbackToSavepoint if self.is_open => recorder.boundary(Boundary::RollbackToSavepoint),
            Class::Call | Class::SettingWithQuery => self.is_open = true,
            _ => {}
        }
    }

    pub fn is_open(&self) -> bool {
        self.is_open
    }

    #[inline]
    pub fn end(&mut self, boundary: Boundary, recorder: &mut Recorder) {
        if std::mem::take(&mut self.is_open) {
            recorder.boundary(boundary);
        }
    }
}
