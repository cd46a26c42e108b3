//! Three tasks that always have work, on the priority executor. Each gets to run in proportion to
//! its weight.
//!
//!     cargo run --example trace_priority
//!     crawlbench report priority-spans.csv

use priority::{Executor, Nice, yield_now};
use std::time::{Duration, Instant};

async fn compute_for_ever() {
    loop {
        let start = Instant::now();
        while start.elapsed() < Duration::from_millis(1) {}
        yield_now().await;
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let trace = trace::Trace::create("priority-spans.csv", "priority executor")?;
    let mut executor = Executor::new();
    let mut handles = Vec::new();
    for value in [-5, 0, 5] {
        let nice = Nice::new(value)?;
        let name = format!("nice {value}, weight {}", nice.weight());
        handles.push(executor.spawn(nice, trace.future(&name, compute_for_ever())));
    }
    for _poll in 0..100 {
        executor.step();
    }
    // The tasks are still alive. This writes their last spans too.
    Ok(trace.finish()?)
}
