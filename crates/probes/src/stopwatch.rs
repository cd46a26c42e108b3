//! Times a loop for a fixed while, whether its turns take nanoseconds or milliseconds.

use std::time::{Duration, Instant};

const WARM_UP: Duration = Duration::from_millis(10);
const LENGTH: Duration = Duration::from_millis(50);

pub(crate) struct Stopwatch {
    started: Instant,
    elapsed: Duration,
    turns: u64,
    is_warm: bool,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self {
            started: Instant::now(),
            elapsed: Duration::ZERO,
            turns: 0,
            is_warm: false,
        }
    }

    /// Whether to take another turn. The clock is read only when the count has doubled.
    pub fn another(&mut self) -> bool {
        if self.turns.is_power_of_two() {
            self.elapsed = self.started.elapsed();
            if !self.is_warm && self.elapsed >= WARM_UP {
                *self = Self {
                    is_warm: true,
                    ..Self::start()
                };
            } else if self.elapsed >= LENGTH {
                return false;
            }
        }
        self.turns += 1;
        true
    }

    pub fn micros_a_turn(&self) -> f64 {
        self.elapsed.as_secs_f64() * 1e6 / self.turns as f64
    }
}
