//! Where a connection object keeps what every call needs. That differs from build to build, so it is found out at
//! load, on a connection of our own, and after that each is one read.

use std::ffi::{CStr, c_void};

use super::{Host, Link, SqlError};
use crate::abi::{self, Bytes, symbols};

/// Offsets in bytes.
pub(super) struct Layout {
    pub database: usize,
    pub sql_mode: usize,
    pub max_allowed_packet: usize,
    pub rows_sent: Option<usize>,
}

/// The server's objects for two of its own system variables.
pub(super) struct Variables {
    sql_mode: *mut c_void,
    max_allowed_packet: *mut c_void,
}

impl Variables {
    pub fn find(common: &symbols::Common) -> Result<Variables, &'static CStr> {
        let find = |name: &'static CStr| {
            // SAFETY: only loading a plugin changes the table of variables, and the server loads one at a time.
            let variable = unsafe { (common.find_variable)(name.as_ptr(), name.count_bytes()) };
            if variable.is_null() { Err(name) } else { Ok(variable) }
        };
        Ok(Variables { sql_mode: find(c"sql_mode")?, max_allowed_packet: find(c"max_allowed_packet")? })
    }
}

impl Host {
    /// Until this has succeeded there is no [`Thd`](super::Thd).
    pub fn learn_layout(&self, link: &Link) -> Result<(), SqlError> {
        let unknown = || SqlError::ours("this build of the server keeps its connections in an unknown way");
        link.run("USE information_schema")?;
        let thd = link.thd().ok_or_else(unknown)?;
        // SAFETY: the connection is ours and idle, and the variables are the server's own, of type `unsigned long`.
        let offset_of =
            |variable| unsafe { (self.common.session_value)(variable, thd, &Bytes::NONE) }.addr() - thd.addr();
        let layout = Layout {
            database: link.database_offset(thd).ok_or_else(unknown)?,
            sql_mode: offset_of(self.variables.sql_mode),
            max_allowed_packet: offset_of(self.variables.max_allowed_packet),
            rows_sent: self.find_rows_sent(link, thd),
        };
        self.layout.get_or_init(|| layout);
        Ok(())
    }

    /// Has the server store a mark, looks for it, and checks the place with a result of known size.
    fn find_rows_sent(&self, link: &Link, thd: abi::Thd) -> Option<usize> {
        const MARK: usize = 0x51A7_C0DE_51A7_C0DE;
        let set = self.row_counts.as_ref()?.set_rows_sent;
        // SAFETY: the connection is ours and idle, and the setter puts the mark inside it.
        let offset = unsafe {
            // Twice, because MariaDB also adds the number to a second counter.
            set(thd, MARK as u64);
            set(thd, MARK as u64);
            let offset = find_words(thd, [MARK]);
            set(thd, 0);
            offset?
        };
        let rows = link.run("SELECT 1 UNION ALL SELECT 2 UNION ALL SELECT 3").ok()?.len();
        // SAFETY: the mark was there.
        (unsafe { thd.byte_add(offset).cast::<usize>().read() } == rows).then_some(offset)
    }
}

/// The offset of the first place in a connection object that holds `words`.
///
/// # Safety
/// The object does hold them, so that the search ends inside it.
pub(super) unsafe fn find_words<const N: usize>(thd: abi::Thd, words: [usize; N]) -> Option<usize> {
    const LARGEST_OBJECT: usize = 64 << 10;
    let mut offsets = (0..LARGEST_OBJECT).step_by(size_of::<usize>());
    // SAFETY: see above. Volatile, because padding and other threads' fields are among what is read.
    offsets.find(|&offset| unsafe { thd.byte_add(offset).cast::<[usize; N]>().read_volatile() } == words)
}
