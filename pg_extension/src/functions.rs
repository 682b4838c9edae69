//! The C functions that the install script names. They convert arguments and results; the shared crate does the rest.

use std::cell::RefCell;
use std::ffi::CString;
use std::ptr::null_mut;

use pgrx::pg_sys::panic::ErrorReport;
use pgrx::pg_sys::{self, Datum, FunctionCallInfo, Oid, SysCacheIdentifier};
use pgrx::{PgLogLevel, PgMemoryContexts, PgSqlErrorCode, check_for_interrupts, pg_guard};
use query_audit_shared::names::{ADMIN_ROLE, READER_ROLE};
use query_audit_shared::rows::Cell;
use query_audit_shared::service::{Caller, Error, ErrorKind, Service};
use query_audit_shared::views::{self, Rows};

use crate::backend::{self, OneThread};
use crate::loading;
use crate::server::{self, CachedRow, global};
use crate::settings::STORE;

static SERVICE: OneThread<RefCell<Option<Service>>> = OneThread(RefCell::new(None));

macro_rules! calling_convention {
    ($($name:ident),*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> &'static pg_sys::Pg_finfo_record {
            &pg_sys::Pg_finfo_record { api_version: 1 }
        }
    )*};
}

calling_convention!(pg_finfo_query_audit_call, pg_finfo_query_audit_rows, pg_finfo_query_audit_switch_on);

/// Every function of `views::FUNCTIONS`, told apart by its SQL name.
#[pg_guard]
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn query_audit_call(call: FunctionCallInfo) -> Datum {
    // SAFETY: the server's own call of a function whose parameters are all text.
    let (function, arguments) = unsafe { ((*(*call).flinfo).fn_oid, text_arguments(call)) };
    // SAFETY: the function that is being called exists.
    let name = unsafe { server::string(pg_sys::get_func_name(function)) };
    let stake = |current: &str| Service::database_at_stake(&name, &arguments, current);
    let reply = server::c_string(&serve(stake, |service, caller| service.call(&name, &arguments, caller)));
    let (mut input, mut parameter) = (Oid::INVALID, Oid::INVALID);
    // SAFETY: the result's type reads it from a C string, and copies it.
    unsafe {
        pg_sys::getTypeInputInfo(pg_sys::get_func_rettype(function), &mut input, &mut parameter);
        pg_sys::OidInputFunctionCall(input, reply.as_ptr().cast_mut(), parameter, -1)
    }
}

#[pg_guard]
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn query_audit_rows(call: FunctionCallInfo) -> Datum {
    // SAFETY: the server's own call of a function whose parameter is text.
    let view = unsafe { text_arguments(call) }.into_iter().flatten().collect::<String>();
    let answer = serve(|_| None, |service, caller| service.rows(&view, caller));
    if let Some(warning) = answer.warning {
        ErrorReport::new(PgSqlErrorCode::ERRCODE_WARNING, warning, "query_audit").report(PgLogLevel::WARNING);
    }
    // SAFETY: as above.
    unsafe { materialise(call, views::find(&view).map_or(0, |view| (view.columns)().len()), answer.rows) };
    Datum::null()
}

#[pg_guard]
#[unsafe(no_mangle)]
extern "C-unwind" fn query_audit_switch_on(_call: FunctionCallInfo) -> Datum {
    loading::switch_on();
    Datum::null()
}

/// # Safety
/// `call` is a call whose arguments are all text.
unsafe fn text_arguments(call: FunctionCallInfo) -> Vec<Option<String>> {
    // SAFETY: the caller's promise.
    unsafe {
        let text = |argument: &pg_sys::NullableDatum| {
            (!argument.isnull).then(|| server::string(pg_sys::text_to_cstring(argument.value.cast_mut_ptr())))
        };
        (*call).args.as_slice((*call).nargs as usize).iter().map(text).collect()
    }
}

/// Runs `work` for the current user, and raises its error.
fn serve<T>(
    stake: impl FnOnce(&str) -> Option<String>,
    work: impl FnOnce(&mut Service, &Caller) -> Result<T, Error>,
) -> T {
    backend::with(|backend| {
        backend.disown_statement();
        Some(())
    });
    let result = loading::require_recording().and_then(|()| {
        let user = server::GetUserId();
        let (database, account) = (server::database_name(), server::role_name(user));
        // SAFETY: they take C strings and OIDs. A superuser has the privileges of every role, even a missing one.
        let has_role = |name: &str| unsafe {
            pg_sys::has_privs_of_role(user, pg_sys::get_role_oid(server::c_string(name).as_ptr(), true))
        };
        let caller = Caller {
            server: server::SERVER,
            owns_database: stake(&database).is_some_and(|name| owns(user, &name)),
            database,
            account,
            is_administrator: has_role(ADMIN_ROLE),
            is_reader: has_role(READER_ROLE),
            cancelled: &server::is_cancelled,
        };
        work(SERVICE.0.borrow_mut().get_or_insert_with(|| Service::new(STORE.clone())), &caller)
    });
    result.unwrap_or_else(|error| raise(error))
}

fn owns(user: Oid, database: &str) -> bool {
    // SAFETY: inside a transaction, and the row is read as its catalog's type.
    unsafe {
        let row = CachedRow::find(
            SysCacheIdentifier::DATABASEOID,
            pg_sys::get_database_oid(server::c_string(database).as_ptr(), true),
        );
        row.is_some_and(|row| pg_sys::has_privs_of_role(user, row.form::<pg_sys::FormData_pg_database>().datdba))
    }
}

fn raise(error: Error) -> ! {
    // A cancelled read is reported in the server's own words, which tell a timeout from a request.
    check_for_interrupts!();
    let code = match error.kind {
        ErrorKind::Denied => PgSqlErrorCode::ERRCODE_INSUFFICIENT_PRIVILEGE,
        ErrorKind::BadArgument => PgSqlErrorCode::ERRCODE_INVALID_PARAMETER_VALUE,
        ErrorKind::BadState => PgSqlErrorCode::ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
        ErrorKind::NotClean => PgSqlErrorCode::ERRCODE_RAISE_EXCEPTION,
        ErrorKind::Cancelled => PgSqlErrorCode::ERRCODE_QUERY_CANCELED,
        ErrorKind::Internal => PgSqlErrorCode::ERRCODE_INTERNAL_ERROR,
    };
    let mut report = ErrorReport::new(code, error.message, "query_audit");
    if let Some(detail) = error.detail {
        report = report.set_detail(detail);
    }
    if let Some(hint) = error.hint {
        report = report.set_hint(hint);
    }
    report.report(PgLogLevel::ERROR);
    unreachable!("an error does not return")
}

/// Hands the rows to the executor. Each cell goes through its column's input function, so a caller who declares
/// other columns gets an error, and never a wrong reading of memory.
///
/// # Safety
/// `call` is a call of a function that returns a set of records.
unsafe fn materialise(call: FunctionCallInfo, columns: usize, rows: Rows) {
    // SAFETY: the caller's promise.
    let result = unsafe { (*call).resultinfo.cast::<pg_sys::ReturnSetInfo>().as_mut() };
    // SAFETY: it is null, or describes the columns that the query declared.
    let declared = |result: &pg_sys::ReturnSetInfo| unsafe { result.expectedDesc.as_ref() }.map(|row| row.natts);
    // The view of an earlier release lacks the last columns.
    let Some(result) = result.filter(|result| declared(result).is_some_and(|count| count as usize <= columns)) else {
        let hint = "Read the view instead, or restart the server to load the library that goes with it.";
        raise(Error::new(ErrorKind::BadArgument, format!("this view has {columns} columns")).hint(hint));
    };
    result.returnMode = pg_sys::SetFunctionReturnMode::SFRM_Materialize;
    // SAFETY: the store and its description are made in memory that outlives the call.
    let inputs = unsafe {
        PgMemoryContexts::For((*result.econtext).ecxt_per_query_memory).switch_to(|_| {
            result.setDesc = pg_sys::CreateTupleDescCopy(result.expectedDesc);
            result.setResult = pg_sys::tuplestore_begin_heap(true, false, global!(work_mem));
        });
        pg_sys::TupleDescGetAttInMetadata(result.setDesc)
    };
    let mut row_memory = PgMemoryContexts::new("query_audit row");
    for row in rows {
        check_for_interrupts!();
        let texts: Vec<_> = row.into_iter().map(cell_text).collect();
        let pointer = |text: &Option<CString>| text.as_ref().map_or(null_mut(), |text| text.as_ptr().cast_mut());
        let mut cells: Vec<_> = texts.iter().map(pointer).collect();
        // SAFETY: there is a cell for each declared column, and the store copies the row out of its memory.
        unsafe {
            row_memory.switch_to(|_| {
                let row = pg_sys::BuildTupleFromCStrings(inputs, cells.as_mut_ptr());
                pg_sys::tuplestore_puttuple(result.setResult, row);
            });
            row_memory.reset();
        }
    }
}

fn cell_text(cell: Cell) -> Option<CString> {
    Some(server::c_string(&match cell {
        Cell::Null => return None,
        Cell::Text(text) => text,
        Cell::Integer(number) => number.to_string(),
        Cell::Float(number) => number.to_string(),
        Cell::Boolean(truth) => truth.to_string(),
        Cell::Time(time) => time.to_string(),
    }))
}
