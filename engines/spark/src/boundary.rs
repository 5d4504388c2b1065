//! The one native method. It takes bytes and gives bytes, so the JVM never holds a pointer.
#![allow(unsafe_code, reason = "this is the boundary to the JVM")]

use std::ffi::c_void;
use std::sync::OnceLock;

use jni::errors::Error as JniError;
use jni::objects::{JByteArray, JClass};
use jni::strings::JNIString;
use jni::sys::{JNI_ERR, JNI_VERSION_1_8, jbyteArray, jint};
use jni::{Env, EnvUnowned, JavaVM, NativeMethod, jni_str};
use udaf::arrow::buffer::{Buffer, MutableBuffer};
use udaf::engine::catch_panic;
use udaf::{Registry, Result};

use crate::library::Library;

/// A registry that fails is reported at the first call, where it can have a message.
static LIBRARY: OnceLock<Result<Library>> = OnceLock::new();

/// Only the JVM can make one.
#[repr(transparent)]
pub struct Machine(*mut jni::sys::JavaVM);

/// Gives the class `Native` of this package its method.
pub fn load(Machine(machine): Machine, package: &str, registry: fn() -> Result<Registry>) -> jint {
    LIBRARY.get_or_init(|| catch_panic(|| registry().map(Library::new)));
    let class = JNIString::new(format!("{package}/Native$"));
    // SAFETY: the JVM passed itself to `JNI_OnLoad`, and `call` has the signature that is given.
    let outcome = unsafe {
        let method = NativeMethod::from_raw_parts(
            jni_str!("call"),
            jni_str!("(I[B[BI)[B"),
            call as *mut c_void,
        );
        JavaVM::from_raw(machine).attach_current_thread(|env| {
            let class = env.find_class(&class)?;
            env.register_native_methods(&class, &[method])
        })
    };
    outcome.map_or(JNI_ERR, |()| JNI_VERSION_1_8)
}

extern "system" fn call<'frame>(
    mut env: EnvUnowned<'frame>,
    _: JClass<'frame>,
    operation: jint,
    subject: JByteArray<'frame>,
    data: JByteArray<'frame>,
    length: jint,
) -> jbyteArray {
    let outcome = env.with_env(|env| {
        let (subject, data) = (env.convert_byte_array(&subject)?, leading(env, &data, length)?);
        let library = LIBRARY.get().expect("the library is loaded").as_ref().map_err(Clone::clone);
        match catch_panic(|| library?.answer(operation, &subject, &data)) {
            Ok(answer) => env.byte_array_from_slice(&answer),
            Err(error) => env.throw(error.to_string()).map(|()| JByteArray::default()),
        }
    });
    outcome.resolve::<jni::errors::ThrowRuntimeExAndDefault>().into_raw()
}

/// A copy of the first bytes, aligned so that columns can be read in place.
fn leading(env: &Env<'_>, bytes: &JByteArray<'_>, length: jint) -> Result<Buffer, JniError> {
    let length = usize::try_from(length).unwrap_or(0);
    let mut copy = MutableBuffer::from(vec![0u64; length.div_ceil(8)]);
    copy.truncate(length);
    bytes.get_region(env, 0, copy.typed_data_mut())?;
    Ok(copy.into())
}
