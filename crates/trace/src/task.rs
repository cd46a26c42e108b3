//! One task, and the state that it is in. Each change of state ends a span and starts the next.

use crate::output::{Output, cell};
use std::{
    cell::RefCell,
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
    time::{Duration, Instant},
};

/// The reason of a `ready` span whose length is known and whose place is not: the task lost its
/// CPU for this long, at some time in the `running` span before it.
const NO_CPU: &[u8] = b"no_cpu,";
/// Asking the kernel for a total costs a system call, so it is not done after a `running` span
/// that is shorter than this. The little that such a span may hide is counted in the next one.
const WORTH_ASKING: Duration = Duration::from_micros(100);

thread_local! {
    /// The task that last began to run on this thread.
    pub(crate) static CURRENT: RefCell<WeakTask> = const { RefCell::new(WeakTask(Weak::new())) };
    static THREAD_ID: u32 = thread_id();
}

/// Clones stand for the same task. It ends at [`Task::end`], or when the last clone is dropped.
#[derive(Clone)]
pub struct Task(Arc<Mutex<OpenSpan>>);

/// Refers to a task, and does not keep it from ending.
#[derive(Clone)]
pub(crate) struct WeakTask(Weak<Mutex<OpenSpan>>);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum State {
    Running,
    Ready,
    Waiting,
    Ended,
}

/// The span that has not ended yet.
pub(crate) struct OpenSpan {
    output: Arc<Output>,
    /// The cells for the model and the name.
    names: Vec<u8>,
    pub state: State,
    reason: Vec<u8>,
    start: Instant,
    worker: u32,
    time_ready: Option<TimeReady>,
    /// Whether a waker was called during the poll that is under way.
    pub woken_early: bool,
}

/// See [`Task::ask_for_time_ready`].
struct TimeReady {
    ask: Box<dyn Fn() -> Duration + Send>,
    /// How much of the total is in spans already, or is from before the task began.
    taken: Duration,
}

impl Task {
    pub(crate) fn new(output: Arc<Output>, names: Vec<u8>, start: Instant) -> Self {
        Self(Arc::new(Mutex::new(OpenSpan {
            output,
            names,
            state: State::Ready,
            reason: cell("start"),
            start,
            worker: THREAD_ID.with(|id| *id),
            time_ready: None,
            woken_early: false,
        })))
    }

    /// The task is about to run, on this thread.
    pub fn running(&self) {
        CURRENT.set(self.downgrade());
        let mut span = self.span();
        span.change_to(State::Running);
        span.worker = THREAD_ID.with(|id| *id);
    }

    /// The task cannot go on until something happens.
    pub fn waiting(&self) {
        self.span().change_to(State::Waiting);
    }

    /// The task could run, and waits only for its turn.
    pub fn ready(&self) {
        self.span().change_to(State::Ready);
    }

    /// Returns the time at which the task's last span ends.
    pub fn end(&self) -> Instant {
        let mut span = self.span();
        span.change_to(State::Ended);
        span.start
    }

    /// Says what the task is busy with from now on, and so what its next wait is for.
    pub fn because(&self, reason: &str) {
        let (mut span, reason) = (self.span(), cell(reason));
        if reason != span.reason {
            span.close();
            span.reason = reason;
        }
    }

    /// For a scheduler that does not tell when it wakes a task, as the kernel does not. `ask`
    /// gives the total time for which the calling task has been ready. What the total grows by
    /// during a span is taken off that span's end, and becomes a `ready` span.
    pub fn ask_for_time_ready(&self, ask: impl Fn() -> Duration + Send + 'static) {
        self.span().time_ready = Some(TimeReady {
            taken: ask(),
            ask: Box::new(ask),
        });
    }

    pub(crate) fn span(&self) -> MutexGuard<'_, OpenSpan> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn downgrade(&self) -> WeakTask {
        WeakTask(Arc::downgrade(&self.0))
    }
}

impl WeakTask {
    pub fn upgrade(&self) -> Option<Task> {
        self.0.upgrade().map(Task)
    }

    pub fn is_alive(&self) -> bool {
        self.0.strong_count() > 0
    }
}

/// [`Task::because`], for the task that is running on this thread. With none, it does nothing.
pub fn because(reason: &str) {
    if let Some(task) = CURRENT.with_borrow(WeakTask::upgrade)
        && task.span().state == State::Running
    {
        task.because(reason);
    }
}

impl OpenSpan {
    pub fn change_to(&mut self, state: State) {
        if self.state != State::Ended && self.state != state {
            self.close();
            self.state = state;
        }
    }

    /// Writes the span as far as it has come. Any thread may call this.
    pub fn write_so_far(&mut self) {
        self.write(self.state, None, Instant::now());
    }

    /// Ends the span now, and starts the next.
    fn close(&mut self) {
        let now = Instant::now();
        let time_ready = self.take_time_ready(now - self.start);
        if time_ready.is_zero() || !matches!(self.state, State::Running | State::Waiting) {
            return self.write(self.state, None, now);
        }
        self.write(self.state, None, now - time_ready);
        let other_reason = (self.state == State::Running).then_some(NO_CPU);
        self.write(State::Ready, other_reason, now);
    }

    /// The part of the scheduler's total that no span has yet, as far as it fits in `length`.
    /// The rest is left for the next span: the task may have lost its CPU just now.
    fn take_time_ready(&mut self, length: Duration) -> Duration {
        let is_short_run = self.state == State::Running && length < WORTH_ASKING;
        let Some(total) = self.time_ready.as_mut().filter(|_| !is_short_run) else {
            return Duration::ZERO;
        };
        let taken = (total.ask)().saturating_sub(total.taken).min(length);
        total.taken += taken;
        taken
    }

    fn write(&mut self, state: State, other_reason: Option<&[u8]>, end: Instant) {
        let state: &[u8] = match state {
            State::Running => b"running,",
            State::Ready => b"ready,",
            State::Waiting => b"waiting,",
            State::Ended => return,
        };
        let end = end.max(self.start);
        let cells = [&self.names, state, other_reason.unwrap_or(&self.reason)];
        self.output.add(cells, self.start, end, self.worker);
        self.start = end;
    }
}

impl Drop for OpenSpan {
    fn drop(&mut self) {
        self.write_so_far();
    }
}

/// The number that `top` and `gdb` show for this thread.
fn thread_id() -> u32 {
    cfg_select! {
        // SAFETY: the call has no argument and cannot fail.
        target_os = "linux" => unsafe { libc::syscall(libc::SYS_gettid) as u32 },
        // SAFETY: as above.
        _ => unsafe { libc::pthread_self() as u32 },
    }
}
