//! Follows a future through its polls and wakes.

use crate::{
    Task, Trace,
    task::{CURRENT, State, WeakTask},
};
use std::{
    future::poll_fn,
    pin::{Pin, pin},
    sync::Arc,
    task::{Context, Poll, Wake, Waker},
};

impl Trace {
    /// `future`, recorded as a task called `name`.
    pub fn future<F: Future>(
        &self,
        name: &str,
        future: F,
    ) -> impl Future<Output = F::Output> + use<F> {
        // Made here and not in the async block, so that the time until the first poll counts.
        let task = self.task(name);
        async move {
            let mut future = pin!(future);
            let output = poll_fn(|context| task.poll(future.as_mut(), context)).await;
            task.end();
            output
        }
    }
}

impl Task {
    /// Polls `future` as a part of this task.
    pub fn poll<F: Future>(&self, future: Pin<&mut F>, context: &mut Context) -> Poll<F::Output> {
        // This poll may be inside the poll of another task, which goes on afterwards.
        let outer = CURRENT.with_borrow(WeakTask::clone);
        self.running();
        let waker = Waker::from(Arc::new(NotingWaker {
            task: self.downgrade(),
            of_executor: context.waker().clone(),
        }));
        let result = future.poll(&mut Context::from_waker(&waker));
        CURRENT.set(outer);
        if result.is_pending() {
            let mut span = self.span();
            // A future that yields wakes itself, and so is ready again at once.
            let was_woken = std::mem::take(&mut span.woken_early);
            span.change_to(if was_woken {
                State::Ready
            } else {
                State::Waiting
            });
        }
        result
    }
}

/// Notes the time of a wake, and passes the wake on.
struct NotingWaker {
    /// Weak, because a timer or a socket may keep a waker long after its task is dropped.
    task: WeakTask,
    of_executor: Waker,
}

impl Wake for NotingWaker {
    fn wake(self: Arc<Self>) {
        if let Some(task) = self.task.upgrade() {
            let mut span = task.span();
            match span.state {
                State::Running => span.woken_early = true,
                _ => span.change_to(State::Ready),
            }
        }
        self.of_executor.wake_by_ref();
    }
}
