//! The library behind `sandbox-exec`, which compiles a profile and puts a process under it.
//!
//! As on Linux, the host prepares the sandbox and the forked child enters it. Apple publishes no
//! header for these functions. They are looked up when first needed, so that a system without them
//! lacks a feature and still runs the host.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::ptr::{self, NonNull};
use std::sync::{Mutex, OnceLock};

use super::profile::Profile;
use crate::lock;

type Opaque = *mut c_void;

unsafe extern "C" {
    fn sandbox_check(pid: libc::pid_t, operation: *const c_char, filter: c_int, ...) -> c_int;
}

/// Whether this process is under a profile already. No other can then be applied.
pub(super) fn is_sandboxed() -> bool {
    // SAFETY: with no operation, the call takes no further argument.
    unsafe { sandbox_check(libc::getpid(), ptr::null(), 0) == 1 }
}

pub(super) struct Seatbelt {
    create_params: unsafe extern "C" fn() -> Opaque,
    set_param: unsafe extern "C" fn(Opaque, *const c_char, *const c_char) -> c_int,
    free_params: unsafe extern "C" fn(Opaque),
    compile_string: unsafe extern "C" fn(*const c_char, Opaque, *mut *mut c_char) -> Opaque,
    apply: unsafe extern "C" fn(Opaque) -> c_int,
    free_profile: unsafe extern "C" fn(Opaque),
    /// The compiler isn't known to be safe on several threads at once.
    compiling: Mutex<()>,
}

impl Seatbelt {
    /// The library, or why this process can't use it. The answer never changes, so a process is
    /// never started with less than was reported.
    pub(super) fn get() -> Result<&'static Self, &'static str> {
        static SEATBELT: OnceLock<Result<Seatbelt, &str>> = OnceLock::new();
        let loaded = SEATBELT.get_or_init(|| {
            if is_sandboxed() {
                return Err("this process is in a macOS sandbox already, and those don't nest");
            }
            Self::load().ok_or("this macOS lacks the library of its sandbox, Seatbelt")
        });
        loaded.as_ref().map_err(|reason| *reason)
    }

    fn load() -> Option<Self> {
        let path = c"/usr/lib/libsandbox.1.dylib";
        // SAFETY: the library is the system's and is never closed. Each field has its function's type.
        unsafe {
            let library = NonNull::new(libc::dlopen(path.as_ptr(), libc::RTLD_NOW))?;
            Some(Self {
                create_params: function(library, c"sandbox_create_params")?,
                set_param: function(library, c"sandbox_set_param")?,
                free_params: function(library, c"sandbox_free_params")?,
                compile_string: function(library, c"sandbox_compile_string")?,
                apply: function(library, c"sandbox_apply")?,
                free_profile: function(library, c"sandbox_free_profile")?,
                compiling: Mutex::new(()),
            })
        }
    }

    pub(super) fn compile(&'static self, profile: &Profile) -> io::Result<CompiledProfile> {
        let text = CString::new(profile.text.as_str())?;
        let mut parameters = Vec::new();
        for (name, path) in &profile.parameters {
            let path = CString::new(path.as_os_str().as_bytes())?;
            parameters.push((CString::new(name.as_str())?, path));
        }

        let _alone = lock(&self.compiling);
        let mut complaint = ptr::null_mut();
        // SAFETY: the strings outlive the list, which is freed once and not used after that.
        let compiled = unsafe {
            let list = (self.create_params)();
            if list.is_null() {
                return Err(io::ErrorKind::OutOfMemory.into());
            }
            let mut compiled = ptr::null_mut();
            let mut each = parameters.iter();
            if each.all(|(name, path)| (self.set_param)(list, name.as_ptr(), path.as_ptr()) == 0) {
                compiled = (self.compile_string)(text.as_ptr(), list, &mut complaint);
            }
            (self.free_params)(list);
            compiled
        };
        // SAFETY: the library has left the pointer null, or set it to a string from `malloc`.
        let complaint = unsafe { take_string(complaint) };
        let Some(compiled) = NonNull::new(compiled) else {
            let cause = complaint.unwrap_or_else(|| "it gave no reason".to_owned());
            let message = format!("Seatbelt refused the sandbox's profile: {}", cause.trim());
            return Err(io::Error::other(message));
        };
        Ok(CompiledProfile {
            seatbelt: self,
            compiled,
        })
    }
}

/// # Safety
///
/// `F` must be the type of a pointer to the library's function of this name.
unsafe fn function<F>(library: NonNull<c_void>, name: &CStr) -> Option<F> {
    // SAFETY: the library is open, and the caller vouches for the type.
    unsafe {
        let address = NonNull::new(libc::dlsym(library.as_ptr(), name.as_ptr()))?;
        Some(std::mem::transmute_copy(&address))
    }
}

/// # Safety
///
/// `string` must be null, or a C string from `malloc` that nothing else uses.
unsafe fn take_string(string: *mut c_char) -> Option<String> {
    let string = NonNull::new(string)?.as_ptr();
    // SAFETY: the caller vouches for the pointer.
    unsafe {
        let text = CStr::from_ptr(string).to_string_lossy().into_owned();
        libc::free(string.cast());
        Some(text)
    }
}

pub(super) struct CompiledProfile {
    seatbelt: &'static Seatbelt,
    compiled: NonNull<c_void>,
}

// SAFETY: a compiled profile is plain memory that belongs to no thread.
unsafe impl Send for CompiledProfile {}
// SAFETY: nothing changes it until it is dropped.
unsafe impl Sync for CompiledProfile {}

impl CompiledProfile {
    /// Puts the calling process, and all that it starts, under the profile.
    pub(super) fn apply(&self) -> io::Result<()> {
        // SAFETY: the profile came from this library, and hasn't been freed.
        match unsafe { (self.seatbelt.apply)(self.compiled.as_ptr()) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

impl Drop for CompiledProfile {
    fn drop(&mut self) {
        // SAFETY: the profile came from this library, and is freed only here.
        unsafe { (self.seatbelt.free_profile)(self.compiled.as_ptr()) };
    }
}
