//! The memory that the caches may share, and the memory that the process really has.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::error::{Error, Result};

/// A share grows and shrinks in steps of this, so that it is seldom asked.
const STEP_BYTES: usize = 16 * 1024;

/// The bytes that all the caches of an engine may hold together.
pub struct Budget {
    bytes_max: AtomicUsize,
    bytes: AtomicUsize,
}

/// One cache's part of the budget, given back when it is dropped.
pub struct Share {
    budget: Arc<Budget>,
    bytes: usize,
}

impl Budget {
    pub fn unlimited() -> Arc<Self> {
        Arc::new(Budget {
            bytes_max: AtomicUsize::new(usize::MAX),
            bytes: AtomicUsize::new(0),
        })
    }

    pub fn set_bytes_max(&self, bytes_max: usize) {
        self.bytes_max.store(bytes_max, Relaxed);
    }

    pub fn share(self: &Arc<Self>) -> Share {
        Share {
            budget: Arc::clone(self),
            bytes: 0,
        }
    }
}

impl Share {
    pub fn covers(&self, bytes: usize) -> bool {
        bytes <= self.bytes
    }

    /// Makes the share cover `bytes` and little more. Says whether the budget had room for that.
    pub fn resize(&mut self, bytes: usize) -> bool {
        let wanted = bytes.next_multiple_of(STEP_BYTES);
        let budget = &self.budget;
        if wanted < self.bytes {
            budget.bytes.fetch_sub(self.bytes - wanted, Relaxed);
        } else if wanted > self.bytes {
            let more = wanted - self.bytes;
            if budget.bytes.fetch_add(more, Relaxed) + more > budget.bytes_max.load(Relaxed) {
                budget.bytes.fetch_sub(more, Relaxed);
                return false;
            }
        }
        self.bytes = wanted;
        true
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.resize(0);
    }
}

/// The resident bytes of each of this process's memory regions that has any.
pub fn resident_regions() -> Result<Vec<u64>> {
    let path = Path::new("/proc/self/smaps");
    // The names of mapped files are in it, and need not be UTF-8.
    let bytes = std::fs::read(path).map_err(|cause| Error::io("read", path, cause))?;
    let kibibytes = |line: &str| -> Option<u64> {
        let amount = line.strip_prefix("Rss:")?.strip_suffix("kB")?;
        amount.trim().parse().ok()
    };
    let text = String::from_utf8_lossy(&bytes);
    let sizes = text.lines().filter_map(kibibytes);
    Ok(sizes
        .filter(|&size| size > 0)
        .map(|size| size * 1024)
        .collect())
}

/// How many of the sizes round up to each power of two.
pub fn by_size_class(sizes: &[u64]) -> BTreeMap<u64, u64> {
    let mut classes = BTreeMap::new();
    for size in sizes {
        *classes.entry(size.next_power_of_two()).or_default() += 1;
    }
    classes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_compete_for_one_budget_and_give_it_back() {
        let budget = Budget::unlimited();
        budget.set_bytes_max(3 * STEP_BYTES);
        let (mut first, mut second) = (budget.share(), budget.share());

        assert!(first.resize(STEP_BYTES + 1));
        assert!(!second.resize(STEP_BYTES + 1));
        assert!(second.resize(STEP_BYTES));
        drop(first);
        assert!(second.resize(3 * STEP_BYTES));

        budget.set_bytes_max(0);
        assert!(second.resize(1), "shrinking always succeeds");
    }

    #[test]
    fn memory_that_was_written_is_resident() {
        const BYTES: usize = 64 << 20;
        let block = std::hint::black_box(vec![1_u8; BYTES]);
        let regions = resident_regions().unwrap();
        assert!(regions.iter().any(|&bytes| bytes >= block.len() as u64));
        assert_eq!(by_size_class(&[3, 4, 5]), BTreeMap::from([(4, 2), (8, 1)]));
    }
}
