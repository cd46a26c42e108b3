//! Nice values and the weights they stand for.

use std::{fmt, str::FromStr};

/// Linux's `sched_prio_to_weight`, from nice -20 to 19. Neighbours differ by about 1.25 times,
/// so one step moves about a tenth of the CPU between two tasks.
const WEIGHTS: [u32; Nice::LEVELS] = [
    88761, 71755, 56483, 46273, 36291, 29154, 23254, 18705, 14949, 11916, 9548, 7620, 6100, 4904,
    3906, 3121, 2501, 1991, 1586, 1277, 1024, 820, 655, 526, 423, 335, 272, 215, 172, 137, 110, 87,
    70, 56, 45, 36, 29, 23, 18, 15,
];

/// A task's priority, from -20 (most urgent) to 19 (least). The default is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Nice(i8);

/// A number or text that is not a nice value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{given}` is not a nice value: use a whole number from -20 to 19")]
pub struct NiceError {
    given: String,
}

impl Nice {
    /// -20, the value with the most weight.
    pub const MIN: Self = Self(-20);
    /// 19, the value with the least weight.
    pub const MAX: Self = Self(19);

    pub(crate) const LEVELS: usize = 40;

    /// Checks that `value` is from -20 to 19.
    pub fn new(value: i32) -> Result<Self, NiceError> {
        if (Self::MIN.get()..=Self::MAX.get()).contains(&value) {
            Ok(Self(value as i8))
        } else {
            Err(NiceError {
                given: value.to_string(),
            })
        }
    }

    /// The value as a number.
    pub const fn get(self) -> i32 {
        self.0 as i32
    }

    /// Linux's weight: 88761 at -20, 1024 at 0 and 15 at 19.
    pub const fn weight(self) -> u32 {
        WEIGHTS[self.level()]
    }

    /// The place of this value in a table that starts at -20.
    pub(crate) const fn level(self) -> usize {
        (self.0 - Self::MIN.0) as usize
    }

    /// Undoes [`Self::level`].
    pub(crate) const fn from_level(level: usize) -> Self {
        Self(level as i8 + Self::MIN.0)
    }
}

impl TryFrom<i32> for Nice {
    type Error = NiceError;

    fn try_from(value: i32) -> Result<Self, NiceError> {
        Self::new(value)
    }
}

impl FromStr for Nice {
    type Err = NiceError;

    fn from_str(text: &str) -> Result<Self, NiceError> {
        text.parse()
            .ok()
            .and_then(|value| Self::new(value).ok())
            .ok_or_else(|| NiceError {
                given: text.to_owned(),
            })
    }
}

impl fmt::Display for Nice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
