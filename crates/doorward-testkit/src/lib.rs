//! Stand-ins for outside services and for a judge, and a client of the server.
//!
//! Only tests and benchmarks use this crate.

mod client;
mod judge;
mod mock;
pub mod shapes;

pub use client::{Answered, Client};
pub use judge::WordJudge;
pub use mock::{Mock, Reply, Seen};

use std::time::{Duration, Instant};

/// Blocks until `condition` holds. The bound is only there to end a broken test.
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let limit = Instant::now() + Duration::from_secs(120);
    while !condition() {
        assert!(Instant::now() < limit, "the condition never held");
        std::thread::sleep(Duration::from_millis(5));
    }
}
