//! How a row's struct declares its columns, so that each engine's SQL and the JSON follow from one declaration.

use jiff::Timestamp;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnType {
    Text,
    Integer,
    Float,
    Boolean,
    Time,
}

#[derive(Clone, Copy, Debug)]
pub struct Column {
    pub name: &'static str,
    pub kind: ColumnType,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    Null,
    Text(String),
    Integer(u64),
    Float(f64),
    Boolean(bool),
    Time(Timestamp),
}

/// One column, or for a struct all of its own.
pub trait Columns: Sized {
    fn declare(name: &'static str, columns: &mut Vec<Column>);
    fn push(self, cells: &mut Vec<Cell>);

    fn columns() -> Vec<Column> {
        let mut columns = Vec::new();
        Self::declare("", &mut columns);
        columns
    }

    fn cells(self) -> Vec<Cell> {
        let mut cells = Vec::new();
        self.push(&mut cells);
        cells
    }
}

macro_rules! scalars {
    ($($type:ty => $kind:ident $convert:expr;)*) => {$(
        impl Columns for $type {
            fn declare(name: &'static str, columns: &mut Vec<Column>) {
                columns.push(Column { name, kind: ColumnType::$kind });
            }

            fn push(self, cells: &mut Vec<Cell>) {
                cells.push(Cell::$kind($convert(self)));
            }
        }
    )*};
}

scalars! {
    String => Text std::convert::identity;
    std::rc::Rc<str> => Text |text: Self| text.to_string();
    u64 => Integer std::convert::identity;
    f64 => Float std::convert::identity;
    bool => Boolean std::convert::identity;
    Timestamp => Time std::convert::identity;
    crate::problem::Severity => Text |severity: Self| severity.name().to_owned();
    crate::capture::Operation => Text |operation: Self| operation.name().to_owned();
    super::ChangeKind => Text |kind: Self| kind.name().to_owned();
    super::State => Text |state: Self| state.name().to_owned();
    super::Verdict => Text |verdict: Self| verdict.name().to_owned();
}

impl<T: Columns> Columns for Option<T> {
    fn declare(name: &'static str, columns: &mut Vec<Column>) {
        T::declare(name, columns);
    }

    fn push(self, cells: &mut Vec<Cell>) {
        match self {
            Some(value) => value.push(cells),
            None => cells.push(Cell::Null),
        }
    }
}

macro_rules! rows {
    ($($(#[$about:meta])* $name:ident { $($(#[$field_about:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$about])*
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        pub struct $name {
            $($(#[$field_about])* pub $field: $type,)*
        }

        impl Columns for $name {
            fn declare(_: &'static str, columns: &mut Vec<Column>) {
                $(<$type>::declare(stringify!($field), columns);)*
            }

            fn push(self, cells: &mut Vec<Cell>) {
                $(Columns::push(self.$field, cells);)*
            }
        }
    )*};
}

pub(super) use rows;
