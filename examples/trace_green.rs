//! A tiny runtime of green threads, which marks its switches. corosensei does the switch of stacks
//! here; a runtime with its own assembly code marks the same three places.
//!
//!     cargo run --example trace_green
//!     crawlbench report green-spans.csv

use corosensei::{Coroutine, CoroutineResult, Yielder};
use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

struct GreenThread {
    /// It switches back to the runtime with the time until which it wants to sleep.
    coroutine: Coroutine<(), Instant, ()>,
    traced: trace::Task,
}

fn compute_and_sleep(runtime: &Yielder<(), Instant>, (): ()) {
    trace::because("sleep");
    for _ in 0..3 {
        let start = Instant::now();
        while start.elapsed() < Duration::from_millis(4) {}
        runtime.suspend(Instant::now() + Duration::from_millis(6));
    }
}

fn run(mut ready: VecDeque<GreenThread>) {
    // All sleep equally long, so the first in this queue is the first to wake.
    let mut sleeping: VecDeque<(Instant, GreenThread)> = VecDeque::new();
    while !ready.is_empty() || !sleeping.is_empty() {
        while let Some((_, thread)) = sleeping.pop_front_if(|(until, _)| *until <= Instant::now()) {
            thread.traced.ready(); // 1. It goes into the ready queue.
            ready.push_back(thread);
        }
        if let Some(mut thread) = ready.pop_front() {
            thread.traced.running(); // 2. The switch to it comes next.
            if let CoroutineResult::Yield(until) = thread.coroutine.resume(()) {
                thread.traced.waiting(); // 3. It has switched back, and is blocked.
                sleeping.push_back((until, thread));
            }
        }
    }
}

fn main() -> std::io::Result<()> {
    let trace = trace::Trace::create("green-spans.csv", "my green threads")?;
    let spawn = |name| GreenThread {
        coroutine: Coroutine::new(compute_and_sleep),
        traced: trace.task(name),
    };
    run(["first", "second", "third"].map(spawn).into());
    trace.finish()
}
