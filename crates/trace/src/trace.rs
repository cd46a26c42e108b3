//! A trace: one file, and the tasks that write to it.

use crate::{
    output::{HEADER, Output, cell, one_line},
    task::{Task, WeakTask},
};
use std::{
    collections::HashMap,
    io,
    path::Path,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Instant,
};

/// A trace that is being written. Clones write to the same file.
#[derive(Clone)]
pub struct Trace {
    /// The first cell of each row, with its comma.
    model: Arc<[u8]>,
    output: Arc<Output>,
    tasks: Arc<Mutex<Tasks>>,
}

#[derive(Default)]
struct Tasks {
    /// How many tasks have asked for each name.
    names: HashMap<String, u64>,
    /// All that are alive, and some that are not.
    recent: Vec<WeakTask>,
}

impl Trace {
    /// Starts the file at `path`, in place of any earlier one. `model` names the program.
    pub fn create(path: impl AsRef<Path>, model: &str) -> io::Result<Self> {
        std::fs::write(&path, HEADER)?;
        let trace = Self::join(path, model, Instant::now())?;
        trace.output.write_regularly()?;
        Ok(trace)
    }

    /// Adds to a file that exists, with times counted from `zero`. Several processes may do so
    /// at once, because each writes whole rows. It starts no thread, so rows are written late.
    pub fn join(path: impl AsRef<Path>, model: &str, zero: Instant) -> io::Result<Self> {
        Ok(Self {
            model: cell(model).into(),
            output: Arc::new(Output::append_to(path.as_ref(), zero)?),
            tasks: Arc::default(),
        })
    }

    /// A task that is ready from now on. Each task is one row of the timeline, so the second
    /// task with this name is called `name #2`, and so on.
    pub fn task(&self, name: &str) -> Task {
        self.task_since(name, Instant::now())
    }

    /// A task that has been ready since `start`.
    pub fn task_since(&self, name: &str, start: Instant) -> Task {
        let mut tasks = self.tasks();
        let names = [&self.model[..], &cell(&tasks.unused_name(name))].concat();
        let task = Task::new(Arc::clone(&self.output), names, start);
        tasks.remember(&task);
        task
    }

    /// Writes all spans up to now, also those of tasks that have not ended, and tells whether all
    /// writing went well. Call it before the program ends.
    pub fn finish(&self) -> io::Result<()> {
        for task in self.tasks().recent.iter().filter_map(WeakTask::upgrade) {
            task.span().write_so_far();
        }
        self.output.flush()
    }

    fn tasks(&self) -> MutexGuard<'_, Tasks> {
        self.tasks.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Tasks {
    fn unused_name(&mut self, wanted: &str) -> String {
        let mut name = one_line(wanted);
        // A loop, because the program itself may have called another task `name #2`.
        while let Some(count) = self.names.get_mut(&name) {
            *count += 1;
            name = format!("{name} #{count}");
        }
        self.names.insert(name.clone(), 1);
        name
    }

    fn remember(&mut self, task: &Task) {
        // Tasks that are gone are cleared out only when the list is full, so this is seldom slow.
        if self.recent.len() == self.recent.capacity() {
            self.recent.retain(WeakTask::is_alive);
            self.recent.reserve(self.recent.len());
        }
        self.recent.push(task.downgrade());
    }
}
