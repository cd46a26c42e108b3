//! The rules of fairness: what a poll costs in virtual time, and where a task joins the others.

use crate::Nice;

/// Nanoseconds times [`SCALE`], divided by a weight.
pub(crate) type VirtualTime = u128;

/// Large enough that dividing it by any weight is exact to one part in 48,000.
const SCALE: u64 = 1 << 32;

/// The nominal length of the poll that a ready task is waiting to make.
const DEPOSIT_NS: VirtualTime = 10_000;

/// The virtual time that a nanosecond costs at each level. A table saves a division in each poll.
const STRIDES: [u64; Nice::LEVELS] = {
    let mut strides = [0; Nice::LEVELS];
    let mut level = 0;
    while level < Nice::LEVELS {
        strides[level] = SCALE / Nice::from_level(level).weight() as u64;
        level += 1;
    }
    strides
};

#[inline]
fn stride(nice: Nice) -> VirtualTime {
    STRIDES[nice.level()].into()
}

/// Where one task stands.
pub(crate) struct Account {
    vruntime: VirtualTime,
    nice: Nice,
    spawned_at: Nice,
}

impl Account {
    /// The virtual runtime by which the task queues: what it has used, and a deposit on its next poll.
    ///
    /// The deposit never adds up, so it leaves shares alone, and it is the same for equal tasks. It
    /// sets light tasks further back than heavy ones. Without it, an urgent task that is level with
    /// a batch of background tasks makes one poll and then waits for the whole batch.
    #[inline]
    pub fn rank(&self) -> VirtualTime {
        self.vruntime + DEPOSIT_NS * stride(self.nice)
    }
}

/// Where the tasks stand as a whole.
pub(crate) struct Timeline {
    /// The greatest virtual runtime at which a poll began. A ready task is behind it by no more
    /// than its deposit.
    floor: VirtualTime,
    /// For each nice value, the furthest that a task spawned at that value has got.
    frontiers: [VirtualTime; Nice::LEVELS],
}

impl Timeline {
    pub fn new() -> Self {
        Self {
            floor: 0,
            frontiers: [0; Nice::LEVELS],
        }
    }

    /// Starts a new task behind the others of its nice value.
    ///
    /// If it started at the floor, a chain of short-lived tasks would lose its used time at each spawn
    /// and never let anyone else run. One frontier for each nice value makes such a chain pay as a
    /// single task does, and a new urgent task does not pay for background work.
    pub fn open(&self, nice: Nice) -> Account {
        Account {
            vruntime: self.floor.max(self.frontiers[nice.level()]),
            nice,
            spawned_at: nice,
        }
    }

    /// Brings a sleeper back. It keeps the time that it has used, and gains nothing from its sleep.
    pub fn wake(&self, account: &mut Account) {
        account.vruntime = account.vruntime.max(self.floor);
    }

    /// Charges a poll to the task that had the least virtual runtime.
    #[inline]
    pub fn charge(&mut self, account: &mut Account, nanos: u64) {
        // A poll too short for the clock still costs something, or its task would run for ever.
        let nanos = VirtualTime::from(nanos.max(1));
        let start = account.vruntime;
        self.floor = self.floor.max(start);
        account.vruntime += nanos * stride(account.nice);

        // Priced at the first nice value, so that a renice cannot move the frontier.
        let frontier = &mut self.frontiers[account.spawned_at.level()];
        *frontier = (*frontier).max(start + nanos * stride(account.spawned_at));
    }

    /// Prices a task's distance from the floor at its new weight, so that a promotion takes effect at once.
    pub fn renice(&self, account: &mut Account, nice: Nice) {
        let nanos = account.vruntime.abs_diff(self.floor) / stride(account.nice);
        let distance = nanos * stride(nice);
        account.vruntime = if account.vruntime < self.floor {
            self.floor.saturating_sub(distance)
        } else {
            self.floor + distance
        };
        account.nice = nice;
    }

    /// Puts all tasks level. This is fair when none is ready, because none is waiting for its turn.
    pub fn settle(&mut self) {
        self.floor = self.frontiers.into_iter().fold(self.floor, Ord::max);
    }
}
