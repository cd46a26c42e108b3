//! The executor's behaviour through its public interface, as one binary so that it links once.

mod allocation;
mod handles;
mod inside_tokio;
mod nice;
mod properties;
mod rig;
mod scheduling;
mod waking;
