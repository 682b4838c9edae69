//! Bound values, as the shared crate takes them.

use std::cell::RefCell;

use foldhash::HashMap;
use pgrx::pg_sys::{self, Datum, Oid, ParamExternData, ParamListInfo};
use pgrx::varlena::{varatt_is_1b_e, varatt_is_4b_c, varlena_to_byte_slice};
use query_audit_shared::capture::{Bound, Input, Value, ValueKey, ValueKind};

use crate::server;

#[derive(Clone, Copy, Default)]
struct Type {
    /// For a domain, the type under it.
    base: Oid,
    length: i16,
    by_value: bool,
    alignment: std::ffi::c_char,
    category: std::ffi::c_char,
    element: Oid,
}

#[derive(Default)]
pub struct Parameters {
    types: RefCell<HashMap<Oid, Type>>,
}

/// Empty for PL/pgSQL's variables, which are fetched by a hook that may have effects.
///
/// # Safety
/// `bound` is null or valid, and outlives the result.
#[inline(always)]
unsafe fn listed<'a>(bound: ParamListInfo) -> &'a [ParamExternData] {
    // SAFETY: the caller's promise. Without a hook, the array has `numParams` items.
    unsafe {
        bound
            .as_ref()
            .filter(|list| list.paramFetch.is_none())
            .map_or(&[], |list| list.params.as_slice(list.numParams as usize))
    }
}

/// For `samples`.
///
/// # Safety
/// `bound` is null or valid.
#[cold]
pub unsafe fn as_text(bound: ParamListInfo) -> Vec<Option<String>> {
    let text = |parameter: &ParamExternData| {
        let (mut output, mut is_varlena) = (Oid::INVALID, false);
        // SAFETY: a value that is not null is valid for its type.
        (!parameter.isnull && parameter.ptype != Oid::INVALID).then(|| unsafe {
            pg_sys::getTypeOutputInfo(parameter.ptype, &mut output, &mut is_varlena);
            server::string(pg_sys::OidOutputFunctionCall(output, parameter.value))
        })
    };
    // SAFETY: the caller's promise.
    unsafe { listed(bound) }.iter().map(text).collect()
}

/// One call's.
#[derive(Clone, Copy)]
struct Listed<'a>(&'a [ParamExternData], &'a Parameters);

impl Bound for Listed<'_> {
    #[inline(always)]
    fn input(self, number: usize, key: ValueKey, items: &mut Vec<Value>) -> Input {
        match self.0.get(number) {
            Some(parameter) if parameter.isnull => Input::NULL,
            // SAFETY: a value that is not null is valid for its type, as the caller of `Parameters::of` promised.
            Some(parameter) => unsafe { self.1.value(parameter.ptype, parameter.value, key, items) },
            None => Input::UNKNOWN,
        }
    }

    fn text(&self, number: usize) -> Option<&[u8]> {
        let is_text = |kind| matches!(kind, pg_sys::TEXTOID | pg_sys::VARCHAROID | pg_sys::BPCHAROID);
        let parameter = self.0.get(number).filter(|parameter| !parameter.isnull && is_text(parameter.ptype))?;
        // SAFETY: as above, and these types are varlenas.
        unsafe { varlena(parameter.value) }
    }

    #[inline(always)]
    fn integers(self) -> impl Iterator<Item = i64> {
        self.0
            .iter()
            .map_while(|parameter| usual_integer(parameter.ptype, parameter.value).filter(|_| !parameter.isnull))
    }
}

#[inline(always)]
fn usual_integer(kind: Oid, datum: Datum) -> Option<i64> {
    match kind {
        pg_sys::INT4OID => Some((datum.value() as i32).into()),
        pg_sys::INT8OID => Some(datum.value() as i64),
        _ => None,
    }
}

impl Parameters {
    /// # Safety
    /// `bound` is null, or valid for as long as the result is used.
    #[inline(always)]
    pub unsafe fn of(&self, bound: ParamListInfo) -> impl Bound {
        // SAFETY: the caller's promise.
        Listed(unsafe { listed(bound) }, self)
    }

    /// # Safety
    /// `datum` is a value of that type.
    #[inline(always)]
    unsafe fn value(&self, kind: Oid, datum: Datum, key: ValueKey, items: &mut Vec<Value>) -> Input {
        match usual_integer(kind, datum) {
            Some(integer) => key.integer(integer),
            // SAFETY: the caller's promise.
            None => unsafe { self.other_value(kind, datum, key, items) },
        }
    }

    /// # Safety
    /// `datum` is a value of that type.
    #[inline(never)]
    unsafe fn other_value(&self, kind: Oid, datum: Datum, key: ValueKey, items: &mut Vec<Value>) -> Input {
        let found = match kind {
            Oid::INVALID => return Input::UNKNOWN,
            pg_sys::INT2OID => return key.integer((datum.value() as i16).into()),
            pg_sys::BOOLOID => return Input::boolean(datum.value() as u8 != 0),
            pg_sys::FLOAT8OID => return float(f64::from_bits(datum.value() as u64), key),
            pg_sys::TEXTOID | pg_sys::VARCHAROID => {
                // SAFETY: the caller's promise.
                return unsafe { varlena(datum) }.map_or(Input::UNKNOWN, |text| key.text(text));
            }
            // SAFETY: a UUID points to its 16 bytes.
            pg_sys::UUIDOID => return key.text(&uuid_text(unsafe { &*datum.cast_mut_ptr() })),
            // SAFETY: the caller's promise.
            pg_sys::NUMERICOID => return key.number(ValueKind::Decimal, unsafe { numeric_text(datum) }),
            _ => self.look_up(kind),
        };
        if found.base != kind {
            // SAFETY: a domain's value is one of the type under it.
            return unsafe { self.value(found.base, datum, key, items) };
        }
        let word = datum.value().to_ne_bytes();
        // SAFETY: the caller's promise, and the length is that type's.
        let bytes = if found.by_value { Some(&word[..]) } else { unsafe { pointed_to(datum, found.length) } };
        match (bytes, found.category as u8) {
            (None, _) => Input::UNKNOWN,
            (Some(_), _) if found.element != Oid::INVALID && found.length == -1 => {
                // SAFETY: a type of varying length that has an element is an array.
                unsafe { self.array(found.element, datum, key, items) }
            }
            (Some(text), pg_sys::TYPCATEGORY_STRING | pg_sys::TYPCATEGORY_UNKNOWN) => key.text(text),
            (Some(bytes), pg_sys::TYPCATEGORY_NUMERIC) if kind != pg_sys::OIDOID => {
                key.opaque(ValueKind::Decimal, bytes)
            }
            (Some(bytes), _) => key.opaque(ValueKind::Other, bytes),
        }
    }

    /// # Safety
    /// `datum` is an array of that type.
    unsafe fn array(&self, element: Oid, datum: Datum, key: ValueKey, kept: &mut Vec<Value>) -> Input {
        let Type { length, by_value, alignment, .. } = self.look_up(element);
        let (mut items, mut nulls, mut count) = (std::ptr::null_mut(), std::ptr::null_mut(), 0);
        // SAFETY: the caller's promise.
        unsafe {
            let array = pg_sys::pg_detoast_datum(datum.cast_mut_ptr()).cast();
            let length = length.into();
            pg_sys::deconstruct_array(array, element, length, by_value, alignment, &mut items, &mut nulls, &mut count);
        }
        // SAFETY: the two lists have `count` items, in the statement's own memory.
        let item = |at: usize| unsafe {
            if *nulls.add(at) { Input::NULL } else { self.value(element, *items.add(at), key, &mut Vec::new()) }
        };
        Input::array((0..count as usize).map(item), kept)
    }

    fn look_up(&self, kind: Oid) -> Type {
        *self.types.borrow_mut().entry(kind).or_insert_with(|| {
            let (mut found, mut preferred) = (Type::default(), false);
            // SAFETY: inside the transaction of a statement that has a parameter of this type.
            unsafe {
                pg_sys::get_typlenbyvalalign(kind, &mut found.length, &mut found.by_value, &mut found.alignment);
                pg_sys::get_type_category_preferred(kind, &mut found.category, &mut preferred);
                Type { base: pg_sys::getBaseType(kind), element: pg_sys::get_element_type(kind), ..found }
            }
        })
    }
}

/// None for a value that is compressed or stored elsewhere, which a client's never is.
///
/// # Safety
/// `datum` points to a varlena that outlives the result.
unsafe fn varlena<'a>(datum: Datum) -> Option<&'a [u8]> {
    let value = datum.cast_mut_ptr::<pg_sys::varlena>();
    // SAFETY: the caller's promise.
    unsafe { (!varatt_is_1b_e(value) && !varatt_is_4b_c(value)).then(|| varlena_to_byte_slice(value)) }
}

/// # Safety
/// `datum` points to a value of a type with that `typlen`, which outlives the result.
unsafe fn pointed_to<'a>(datum: Datum, length: i16) -> Option<&'a [u8]> {
    // SAFETY: the caller's promise.
    unsafe {
        match length {
            -1 => varlena(datum),
            -2 => Some(server::bytes(datum.cast_mut_ptr())),
            _ => Some(std::slice::from_raw_parts(datum.cast_mut_ptr(), length as usize)),
        }
    }
}

/// Without trailing zeros, in the statement's own memory.
///
/// # Safety
/// `datum` is a `numeric`.
unsafe fn numeric_text<'a>(datum: Datum) -> &'a [u8] {
    // SAFETY: the caller's promise.
    unsafe { server::bytes(pg_sys::numeric_normalize(pg_sys::pg_detoast_datum(datum.cast_mut_ptr()).cast())) }
}

/// So that a whole number equals its literal.
fn float(number: f64, key: ValueKey) -> Input {
    match number.fract() {
        0.0 => key.number(ValueKind::Decimal, number.to_string().as_bytes()),
        _ => key.opaque(ValueKind::Decimal, &number.to_ne_bytes()),
    }
}

/// So that a bound UUID equals its literal.
fn uuid_text(bytes: &[u8; 16]) -> [u8; 36] {
    const PLACES: [usize; 16] = [0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34];
    let mut text = [b'-'; 36];
    for (place, byte) in PLACES.into_iter().zip(bytes) {
        [text[place], text[place + 1]] = [byte >> 4, byte & 0xf].map(|digit| b"0123456789abcdef"[usize::from(digit)]);
    }
    text
}
