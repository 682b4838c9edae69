//! A `[[tenant]]` block: which tables hold several tenants' rows, and how a row's tenant is told.

use crate::names::Glob;
use crate::problem::Severity;

#[derive(Debug, PartialEq)]
pub struct Tenant {
    pub column: String,
    /// None for every table that has the column.
    pub tables: Option<Vec<Glob>>,
    pub except: Vec<Glob>,
    /// In lower case, and without their schemas.
    pub allowed_functions: Vec<String>,
    pub via: Vec<Via>,
    pub one_tenant_per: OneTenantPer,
    pub trust_loaded_parents: bool,
    pub unanalysed: Severity,
}

impl Tenant {
    /// Whether a call's verdict can depend on the calls before it.
    pub fn keeps_history(&self) -> bool {
        self.one_tenant_per == OneTenantPer::Test || self.trust_loaded_parents
    }
}

/// A table whose rows belong to the tenant of the row that they point at.
#[derive(Debug, PartialEq)]
pub struct Via {
    pub child: ColumnName,
    /// None if a foreign key says what it is.
    pub parent: Option<ColumnName>,
}

/// `table.column`, or `schema.table.column`.
#[derive(Debug, PartialEq)]
pub struct ColumnName {
    pub table: Glob,
    pub column: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OneTenantPer {
    Statement,
    Test,
    Off,
}

impl std::fmt::Display for ColumnName {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}.{}", self.table.text, self.column)
    }
}
