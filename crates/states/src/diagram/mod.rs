//! A state machine as two drawings: its transitions, and its variables against its states.

mod key;
mod transitions;
mod variables;

pub use transitions::transitions;
pub use variables::variables;
