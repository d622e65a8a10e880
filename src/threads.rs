//! How many threads run the async work.

use std::io;
use std::num::NonZeroUsize;
use std::thread::available_parallelism;

use tokio::runtime::{Builder, Runtime};

/// As much as the main thread usually has, for input at the ceiling of nesting. Only what is used takes memory.
const STACK: usize = 8 << 20;

pub fn cores() -> NonZeroUsize {
    available_parallelism().unwrap_or(NonZeroUsize::MIN)
}

/// Redis, the kernel's network stack and the shadow need the other half.
pub fn half_of_the_cores() -> NonZeroUsize {
    NonZeroUsize::new(cores().get() / 2).unwrap_or(NonZeroUsize::MIN)
}

/// A single thread wakes no other, and runs every ready request before it writes to Redis, which makes full batches.
pub fn runtime(threads: NonZeroUsize) -> io::Result<Runtime> {
    let mut builder = if threads.get() == 1 { Builder::new_current_thread() } else { Builder::new_multi_thread() };
    builder.worker_threads(threads.get()).thread_stack_size(STACK).enable_all().build()
}
