//! Text between the server's encoding and UTF-8.

use std::ffi::{CStr, CString, c_char};

use pgrx::pg_sys;
use udaf::Result;
use udaf::engine::error;

const UTF8: i32 = pg_sys::pg_enc::PG_UTF8 as i32;
/// The server's limit on how much longer a conversion makes a text.
const MOST_GROWTH: usize = 4;

/// The text lasts as long as the bytes and the current row.
#[inline]
pub(super) fn from_server(bytes: &[u8]) -> Result<&str> {
    // SAFETY: the server gives back the same bytes, or a C string in the row's memory.
    let bytes = unsafe {
        match bytes.is_ascii() {
            true => bytes,
            false => {
                match pg_sys::pg_server_to_any(bytes.as_ptr().cast(), bytes.len() as i32, UTF8) {
                    same if same.cast_const() == bytes.as_ptr().cast() => bytes,
                    converted => CStr::from_ptr(converted).to_bytes(),
                }
            }
        }
    };
    str::from_utf8(bytes).map_err(|_| error!(Data, "a text is not valid UTF-8"))
}

/// # Safety
/// It is a C string of the server's.
pub(super) unsafe fn from_c(text: *const c_char) -> Result<String> {
    // SAFETY: by the contract above.
    from_server(unsafe { CStr::from_ptr(text) }.to_bytes()).map(String::from)
}

pub(super) fn to_server(text: &str) -> Result<CString> {
    let text = CString::new(text)
        .map_err(|_| error!(Data, "its result holds a NUL, which a text cannot"))?;
    // SAFETY: the server gives back the same C string, or a new one.
    unsafe {
        let converted = pg_sys::pg_any_to_server(text.as_ptr(), text.as_bytes().len() as i32, UTF8);
        if converted.cast_const() == text.as_ptr() {
            return Ok(text);
        }
        let own = CStr::from_ptr(converted).to_owned();
        pg_sys::pfree(converted.cast());
        Ok(own)
    }
}

/// A message for the server. A letter that its encoding lacks is written as an escape.
pub(super) fn message(text: &str) -> CString {
    // SAFETY: the target has room for any conversion of one letter, and a zero.
    let letter = |own: char| unsafe {
        let (mut source, encoding) = (own.to_string().into_bytes(), pg_sys::GetDatabaseEncoding());
        let converter =
            (!own.is_ascii()).then(|| pg_sys::FindDefaultConversionProc(UTF8, encoding));
        let Some(converter) = converter.filter(|own| *own != pg_sys::Oid::INVALID) else {
            return source;
        };
        let mut target = [0; char::MAX_LEN_UTF8 * MOST_GROWTH + 1];
        let (length, room) = (source.len() as i32, target.len() as i32);
        match pg_sys::pg_do_encoding_conversion_buf(
            converter,
            UTF8,
            encoding,
            source.as_mut_ptr(),
            length,
            target.as_mut_ptr(),
            room,
            true,
        ) {
            0 => own.escape_unicode().to_string().into_bytes(),
            _ => target.into_iter().take_while(|byte| *byte != 0).collect(),
        }
    };
    CString::new(text.replace('\0', "\\0").chars().flat_map(letter).collect::<Vec<_>>())
        .unwrap_or_default()
}

/// Whether the server's bytes sort as those of UTF-8 do.
pub(super) fn sorts_as_utf8() -> bool {
    use pg_sys::pg_enc::{PG_LATIN1, PG_SQL_ASCII, PG_UTF8};
    // SAFETY: it only reads a setting.
    [PG_UTF8, PG_LATIN1, PG_SQL_ASCII].contains(&(unsafe { pg_sys::GetDatabaseEncoding() } as _))
}
