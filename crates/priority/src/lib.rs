//! An async executor that shares one thread among tasks as Linux's fair scheduler shares a CPU.
//!
//! It depends on no runtime and on no other crawlbench crate, only on small plumbing crates.
//!
//! Each task has a [`Nice`] value, which stands for a weight. A poll adds its duration, divided
//! by that weight, to the task's *virtual runtime*, and the ready task with the least virtual
//! runtime runs next, counting a nominal 10 µs for the poll it is about to make. Tasks that stay
//! ready therefore get time in proportion to their weights. Nothing interrupts a poll: long work
//! calls [`yield_now`] between its pieces.
//!
//! ```
//! use priority::{Executor, Nice, yield_now};
//!
//! let mut executor = Executor::new();
//! let background = executor.spawn(Nice::MAX, async {
//!     loop {
//!         yield_now().await;
//!     }
//! });
//! let mut urgent = executor.spawn(Nice::new(-10)?, async { 6 * 7 });
//!
//! assert_eq!(executor.block_on(&mut urgent)?, 42);
//! assert_eq!(urgent.stats().polls, 1);
//! background.abort();
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Executor::run_until`] runs the same tasks inside tokio, where they can use its timers and
//! sockets.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod clock;
mod current;
mod executor;
mod inbox;
mod job;
mod join;
mod nice;
mod queue;
mod scheduler;
mod spawner;
mod task;
mod timeline;

pub use clock::{Clock, ManualClock, SystemClock};
pub use current::yield_now;
pub use executor::Executor;
pub use join::{JoinError, JoinHandle};
pub use nice::{Nice, NiceError};
pub use spawner::Spawner;
pub use task::{Stats, TaskHandle};
