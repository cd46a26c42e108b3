//! The ready tasks, in order of virtual runtime.

use crate::timeline::Account;

/// A task's rank and then its slot in one number, so that one comparison orders two tasks. The top
/// bit stays clear for [`lesser`], which leaves 95 bits of rank: millennia even at nice 19.
type Key = u128;

const SLOT_BITS: u32 = 32;

/// The key of a slot with no ready task. It loses to every other.
const ABSENT: Key = Key::MAX >> 1;

/// A tournament tree: each slot has a leaf, and each node above holds the lesser of its children.
///
/// Every change replays one path from leaf to root, in the same O(log n) steps whoever wins. A
/// binary heap does less work when the same task runs twice in a row, and as that work is charged
/// with the poll, heavy tasks would get cheaper polls than light ones.
pub(crate) struct RunQueue {
    /// The root is at 1, the children of `n` at `2n` and `2n + 1`, and the leaves fill the second half.
    nodes: Vec<Key>,
}

impl RunQueue {
    pub fn new() -> Self {
        Self {
            nodes: vec![ABSENT; 2],
        }
    }

    /// Gives `slot` a leaf. Nothing else allocates.
    pub fn make_room(&mut self, slot: usize) {
        let old = self.leaves();
        if slot < old {
            return;
        }
        assert!(slot < u32::MAX as usize, "a key has 32 bits for the slot");
        let new = (slot + 1).next_power_of_two();
        let mut nodes = vec![ABSENT; 2 * new];
        nodes[new..new + old].copy_from_slice(&self.nodes[old..]);
        for node in (1..new).rev() {
            nodes[node] = nodes[2 * node].min(nodes[2 * node + 1]);
        }
        self.nodes = nodes;
    }

    /// The slot of the task to run next.
    #[inline]
    pub fn first(&self) -> Option<usize> {
        let slot = self.nodes[1] as u32;
        (slot != ABSENT as u32).then_some(slot as usize)
    }

    pub fn contains(&self, slot: usize) -> bool {
        self.nodes[self.leaves() + slot] != ABSENT
    }

    /// Adds a task, or moves it if it is already in.
    #[inline]
    pub fn place(&mut self, slot: usize, account: &Account) {
        self.replay(slot, account.rank() << SLOT_BITS | slot as Key);
    }

    pub fn remove(&mut self, slot: usize) {
        self.replay(slot, ABSENT);
    }

    #[inline]
    fn replay(&mut self, slot: usize, mut winner: Key) {
        let mut node = self.leaves() + slot;
        let nodes = self.nodes.as_mut_slice();
        while node > 1 {
            nodes[node] = winner;
            winner = lesser(winner, nodes[node ^ 1]);
            node /= 2;
        }
        nodes[1] = winner;
    }

    #[inline]
    fn leaves(&self) -> usize {
        self.nodes.len() / 2
    }
}

/// `min` without a branch, which the CPU would guess right for heavy tasks and wrong for light ones.
/// It is arithmetic because in a loop the compiler turns even `select_unpredictable` into a branch.
#[inline]
fn lesser(a: Key, b: Key) -> Key {
    let gap = a.wrapping_sub(b);
    let ones_if_negative = (gap.cast_signed() >> 127).cast_unsigned();
    b.wrapping_add(gap & ones_if_negative)
}
