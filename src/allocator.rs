//! Ends the process with a `FAILED:` line when the system has no more memory, where Rust would abort.

use std::alloc::{GlobalAlloc, Layout};
use std::io::Write;

use skep_dag::settings::MEMORY_LIMIT;

/// Nothing can go on after a failed allocation, so a statement's files are left as by a crash: no
/// table has changed, or the next session finishes the commit.
pub struct FailWhenFull<A>(pub A);

#[inline]
fn checked(memory: *mut u8, bytes: usize) -> *mut u8 {
    if memory.is_null() { fail(bytes) } else { memory }
}

/// It allocates nothing. The lock stays held, so that of several threads only one reports.
#[cold]
fn fail(bytes: usize) -> ! {
    let (mut stderr, key) = (std::io::stderr().lock(), MEMORY_LIMIT.key);
    _ = writeln!(
        stderr,
        "FAILED: Execution Error, out of memory: the system refused {bytes} more bytes. \
         With a lower {key}, more goes to disk"
    );
    signal_hook::low_level::exit(1)
}

// SAFETY: each call goes to the inner allocator unchanged, and what that gives is returned.
unsafe impl<A: GlobalAlloc> GlobalAlloc for FailWhenFull<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        checked(unsafe { self.0.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        checked(unsafe { self.0.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        checked(unsafe { self.0.realloc(memory, layout, bytes) }, bytes)
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        unsafe { self.0.dealloc(memory, layout) }
    }
}
