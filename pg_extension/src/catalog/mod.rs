//! Reads a table's columns, indexes and foreign keys from the server's caches, as this transaction sees them.
//! It takes no lock that could wait.

mod indexes;

use pgrx::PgTupleDesc;
use pgrx::pg_sys::{self, Datum, ForeignKeyCacheInfo, Oid, SysCacheIdentifier};
use query_audit_shared::capture::{Fragment, Shape, ValueKey};
use query_audit_shared::schema::{Column, ForeignKey, Table, TableKind, TypeFamily};

use crate::server::{self, CachedRow};
use crate::tree;

unsafe extern "C-unwind" {
    fn get_partition_ancestors(table: Oid) -> *mut pg_sys::List;
}

/// `convalidated` of `pg_constraint`. PostgreSQL 18 put `conenforced` before it.
const CONSTRAINT_VALIDATED: u32 = if cfg!(feature = "pg18") { 8 } else { 7 };
/// `partattrs` of `pg_partitioned_table`.
const PARTITION_KEYS: u32 = 5;

/// # Safety
/// `vector` is an `int2vector` that outlives the result.
unsafe fn shorts<'a>(vector: Datum) -> &'a [i16] {
    let vector = vector.cast_mut_ptr::<pg_sys::int2vector>();
    // SAFETY: the caller's promise.
    unsafe { (*vector).values.as_slice((*vector).dim1 as usize) }
}

/// An open table. Use it inside one transaction.
pub struct Relation {
    raw: pg_sys::Relation,
    oid: Oid,
    holds_lock: bool,
}

impl Drop for Relation {
    fn drop(&mut self) {
        // SAFETY: opened, and perhaps locked, once by us.
        unsafe {
            pg_sys::RelationClose(self.raw);
            if self.holds_lock {
                pg_sys::UnlockRelationOid(self.oid, pg_sys::AccessShareLock as i32);
            }
        }
    }
}

pub fn table_name(table: Oid) -> String {
    // SAFETY: it returns a C string, or null for a table that is gone.
    unsafe { server::string(pg_sys::get_rel_name(table)) }
}

fn schema_name(table: Oid) -> String {
    // SAFETY: as above.
    unsafe { server::string(pg_sys::get_namespace_name(pg_sys::get_rel_namespace(table))) }
}

fn column_names(table: Oid, numbers: &[i16]) -> Vec<String> {
    // SAFETY: as above.
    numbers.iter().map(|&number| unsafe { server::string(pg_sys::get_attname(table, number, true)) }).collect()
}

impl Relation {
    /// For a table that the transaction has a lock on.
    pub fn open(oid: Oid) -> Option<Relation> {
        // SAFETY: it takes no pointer, and returns null for a table that is not there.
        let raw = (oid != Oid::INVALID).then(|| unsafe { pg_sys::RelationIdGetRelation(oid) })?;
        (!raw.is_null()).then(|| Relation { raw, oid, holds_lock: false })
    }

    pub fn open_unless_busy(oid: Oid) -> Option<Relation> {
        let lock = pg_sys::AccessShareLock as i32;
        // SAFETY: it takes no pointer.
        let mut relation = unsafe { pg_sys::ConditionalLockRelationOid(oid, lock) }.then(|| Relation::open(oid))?;
        match &mut relation {
            Some(relation) => relation.holds_lock = true,
            // SAFETY: we hold the lock.
            None => unsafe { pg_sys::UnlockRelationOid(oid, lock) },
        }
        relation
    }

    pub fn raw(&self) -> pg_sys::Relation {
        self.raw
    }

    pub fn oid(&self) -> Oid {
        self.oid
    }

    pub fn class(&self) -> &pg_sys::FormData_pg_class {
        // SAFETY: an open relation has its `pg_class` row.
        unsafe { &*(*self.raw).rd_rel }
    }

    pub fn has_pages(&self) -> bool {
        let is_stored = self.class().relkind as u8 == pg_sys::RELKIND_RELATION;
        // SAFETY: it is open, and has storage.
        is_stored && unsafe { pg_sys::RelationGetNumberOfBlocksInFork(self.raw, pg_sys::ForkNumber::MAIN_FORKNUM) } > 0
    }

    /// The tables with a foreign key to this one. Each has put triggers on it.
    pub fn referring_tables(&self) -> Vec<Oid> {
        // SAFETY: it is open, and its triggers are copied before the server can rebuild them.
        let triggers = unsafe {
            (*self.raw)
                .trigdesc
                .as_ref()
                .map_or(&[][..], |all| std::slice::from_raw_parts(all.triggers, all.numtriggers as usize))
        };
        // SAFETY: it only compares its argument.
        let is_on_parent = |function| unsafe { pg_sys::RI_FKey_trigger_type(function) } == pg_sys::RI_TRIGGER_PK as i32;
        let mut tables: Vec<_> = triggers
            .iter()
            .filter(|trigger| is_on_parent(trigger.tgfoid))
            .map(|trigger| trigger.tgconstrrelid)
            .collect();
        tables.dedup();
        tables
    }

    fn kind(&self, schema: &str) -> TableKind {
        match self.class().relkind as u8 {
            _ if self.oid.to_u32() < pg_sys::FirstNormalObjectId => TableKind::System,
            _ if matches!(schema, "pg_catalog" | "information_schema" | "pg_toast" | "query_audit") => {
                TableKind::System
            }
            pg_sys::RELKIND_VIEW => TableKind::View,
            _ if self.class().relpersistence as u8 == pg_sys::RELPERSISTENCE_TEMP => TableKind::Temporary,
            pg_sys::RELKIND_RELATION | pg_sys::RELKIND_PARTITIONED_TABLE | pg_sys::RELKIND_MATVIEW => TableKind::Table,
            _ => TableKind::Opaque,
        }
    }

    pub fn facts(&self) -> Table {
        let (schema, name) = (schema_name(self.oid), server::name(&self.class().relname));
        let kind = self.kind(&schema);
        // Each connection has a schema of its own for temporary tables, and calls it this.
        let schema = if schema.starts_with("pg_temp_") { "pg_temp".to_owned() } else { schema };
        if kind == TableKind::System {
            return Table { schema, name, kind, ..Table::default() };
        }
        // SAFETY: it is open, and the list is copied before the next call into the server, which may rebuild it.
        let indexes = unsafe { server::oids(pg_sys::RelationGetIndexList(self.raw)) };
        // SAFETY: as above.
        let foreign_keys: Vec<ForeignKeyCacheInfo> =
            unsafe { server::nodes(pg_sys::RelationGetFKeyList(self.raw)) }.copied().collect();
        // SAFETY: it is a partition, and the guard turns the server's error into a panic.
        let ancestors = self
            .class()
            .relispartition
            .then(|| unsafe { server::oids(pg_sys::ffi::pg_guard_ffi_boundary(|| get_partition_ancestors(self.oid))) });
        let partitioning = CachedRow::find(SysCacheIdentifier::PARTRELID, self.oid);
        // SAFETY: that is the column's type, and the row is pinned.
        let partition_columns =
            partitioning.as_ref().and_then(|row| row.column(PARTITION_KEYS)).map(|key| unsafe { shorts(key) }.to_vec());
        let root = ancestors.and_then(|ancestors| ancestors.last().copied());
        Table {
            schema,
            name,
            kind,
            columns: self.columns(),
            indexes: indexes.into_iter().filter_map(|index| self.index(index)).collect(),
            foreign_keys: foreign_keys.iter().map(foreign_key).collect(),
            partition_of: root.map(table_name),
            partition_root_schema: root.map(schema_name),
            partitioned_by: column_names(self.oid, &partition_columns.unwrap_or_default())
                .into_iter()
                .filter(|name| !name.is_empty())
                .collect(),
            ..Table::default()
        }
    }

    fn attributes(&self) -> Vec<pg_sys::FormData_pg_attribute> {
        // SAFETY: it is open, and the descriptor is copied before the next call into the server.
        let all = unsafe { PgTupleDesc::from_pg_unchecked((*self.raw).rd_att) };
        all.iter().filter(|attribute| !attribute.attisdropped).copied().collect()
    }

    pub fn column_names(&self) -> Vec<String> {
        self.attributes().iter().map(|attribute| server::name(&attribute.attname)).collect()
    }

    fn columns(&self) -> Vec<Column> {
        let column = |attribute: &pg_sys::FormData_pg_attribute| {
            let default = (attribute.attidentity == 0).then(|| self.default(attribute.attnum)).flatten();
            let is_serial = default.as_ref().is_some_and(|default| default.text.starts_with("SELECT nextval("));
            Column {
                name: server::name(&attribute.attname),
                family: type_family(attribute.atttypid),
                // SAFETY: a column's type exists.
                type_name: unsafe { server::string(pg_sys::format_type_be(attribute.atttypid)) },
                nullable: !attribute.attnotnull,
                default: default.filter(|_| !is_serial),
                auto_increment: is_serial || attribute.attidentity != 0,
                ..Column::default()
            }
        };
        self.attributes().iter().map(column).collect()
    }

    /// None for a constant.
    fn default(&self, column: i16) -> Option<Shape> {
        // SAFETY: it is open and has that column. The result is null, or an expression about this table.
        let sql = unsafe {
            let default = pg_sys::build_column_default(self.raw, column.into());
            (default.as_ref()?.type_ != pg_sys::NodeTag::T_Const).then(|| tree::expression_sql(default, self.oid))??
        };
        Some(Fragment::of_expression(sql, &server::syntax(), ValueKey::default()).shape)
    }
}

fn foreign_key(key: &ForeignKeyCacheInfo) -> ForeignKey {
    let count = key.nkeys as usize;
    ForeignKey {
        // SAFETY: it returns a C string, or null.
        name: unsafe { server::string(pg_sys::get_constraint_name(key.conoid)) },
        columns: column_names(key.conrelid, &key.conkey[..count]),
        parent_schema: schema_name(key.confrelid),
        parent_table: table_name(key.confrelid),
        parent_columns: column_names(key.confrelid, &key.confkey[..count]),
        not_valid: CachedRow::find(SysCacheIdentifier::CONSTROID, key.conoid)
            .and_then(|row| row.column(CONSTRAINT_VALIDATED))
            .is_none_or(|validated| validated.value() as u8 == 0),
    }
}

fn type_family(kind: Oid) -> TypeFamily {
    // SAFETY: a column's type exists.
    let (base, category) = unsafe { (pg_sys::getBaseType(kind), pg_sys::TypeCategory(kind) as u8) };
    match (base, category) {
        (pg_sys::INT2OID | pg_sys::INT4OID | pg_sys::INT8OID, _) => TypeFamily::Integer,
        (pg_sys::NUMERICOID | pg_sys::FLOAT4OID | pg_sys::FLOAT8OID, _) => TypeFamily::Decimal,
        (pg_sys::BYTEAOID, _) => TypeFamily::Binary,
        (pg_sys::UUIDOID, _) => TypeFamily::Uuid,
        (pg_sys::JSONOID | pg_sys::JSONBOID, _) => TypeFamily::Json,
        (_, pg_sys::TYPCATEGORY_BOOLEAN) => TypeFamily::Boolean,
        (_, pg_sys::TYPCATEGORY_STRING) => TypeFamily::Text,
        (_, pg_sys::TYPCATEGORY_ENUM) => TypeFamily::Enum,
        (_, pg_sys::TYPCATEGORY_DATETIME) => TypeFamily::Temporal,
        (_, pg_sys::TYPCATEGORY_ARRAY) => TypeFamily::Array,
        _ => TypeFamily::Other,
    }
}
