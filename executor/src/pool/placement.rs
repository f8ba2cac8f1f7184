//! Starts each of a pool's threads on a core of its own.
//!
//! Linux often queues two new threads on one core, and takes milliseconds to move one to an idle
//! core: a tenth of a short query. The threads are not pinned, so it may move them again.

pub use self::system::Placement;

#[cfg(target_os = "linux")]
mod system {
    use std::os::unix::thread::JoinHandleExt;
    use std::thread::JoinHandle;

    use libc::cpu_set_t;

    const SET_BYTES: usize = size_of::<cpu_set_t>();

    pub struct Placement {
        allowed: cpu_set_t,
        /// The core that was given last. The caller's own comes last, as the caller is still busy.
        latest: usize,
    }

    impl Placement {
        pub fn new() -> Self {
            // SAFETY: a set is plain bits, and the call is told its size. If it fails, the set is empty.
            unsafe {
                let mut allowed = std::mem::zeroed();
                libc::sched_getaffinity(0, SET_BYTES, &mut allowed);
                Self { allowed, latest: libc::sched_getcpu().max(0) as usize }
            }
        }

        pub fn place(&mut self, thread: &JoinHandle<()>) {
            let mut cores = (1..=8 * SET_BYTES).map(|step| (self.latest + step) % (8 * SET_BYTES));
            // SAFETY: each core's number is within a set, and the handle keeps the thread's id valid.
            unsafe {
                let Some(core) = cores.find(|&core| libc::CPU_ISSET(core, &self.allowed)) else {
                    return;
                };
                let mut only = std::mem::zeroed();
                libc::CPU_SET(core, &mut only);
                libc::pthread_setaffinity_np(thread.as_pthread_t(), SET_BYTES, &only);
                libc::pthread_setaffinity_np(thread.as_pthread_t(), SET_BYTES, &self.allowed);
                self.latest = core;
            }
        }
    }
}

/// macOS lets no program choose a core.
#[cfg(not(target_os = "linux"))]
mod system {
    pub struct Placement;

    impl Placement {
        pub fn new() -> Self {
            Self
        }

        pub fn place(&mut self, _: &std::thread::JoinHandle<()>) {}
    }
}
