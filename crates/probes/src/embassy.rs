//! Runs a probe as a task on embassy's std executor.
//!
//! embassy keeps each kind of task in a static pool whose size is fixed when it is compiled, so
//! spawning allocates nothing, and fails when the pool is full.

use embassy_executor::{Executor, Spawner};
use std::{cell::RefCell, io, pin::Pin, rc::Rc};

#[embassy_executor::task]
async fn main_task(probe: Pin<Box<dyn Future<Output = ()>>>) {
    probe.await;
}

pub(crate) fn on_embassy<T: 'static>(
    probe: impl AsyncFnOnce(Spawner) -> io::Result<T> + 'static,
) -> io::Result<T> {
    let result = Rc::new(RefCell::new(None));
    let start = |spawner: Spawner| {
        let slot = Rc::clone(&result);
        match main_task(Box::pin(async move {
            _ = slot.replace(Some(probe(spawner).await))
        })) {
            Ok(task) => spawner.spawn(task),
            Err(full) => _ = result.replace(Some(Err(io::Error::other(full)))),
        }
    };
    Box::leak(Box::new(Executor::new())).run_until(start, || result.borrow().is_some());
    result
        .take()
        .expect("the executor ran until there was a result")
}
