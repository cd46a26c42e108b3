//! Three tokio tasks that sleep, and then compute on the same thread. Two must wait for their turn.
//!
//!     cargo run --example trace_tokio
//!     crawlbench report tokio-spans.csv

use std::time::{Duration, Instant};

async fn sleep_then_compute() {
    trace::because("the timer");
    tokio::time::sleep(Duration::from_millis(20)).await;
    let start = Instant::now();
    while start.elapsed() < Duration::from_millis(10) {}
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let trace = trace::Trace::create("tokio-spans.csv", "tokio")?;
    let spawn = |name| tokio::spawn(trace.future(name, sleep_then_compute()));
    for task in ["first", "second", "third"].map(spawn) {
        task.await?;
    }
    Ok(trace.finish()?)
}
