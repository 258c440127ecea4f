// One stack through a trait method of a generic type, a closure and an inlined function.
use std::time::{Duration, Instant};

mod shop {
    pub trait Audit {
        fn audit(&self, rounds: u64);
    }

    pub struct Ledger<T>(pub T);

    impl<T: Fn()> Audit for Ledger<T> {
        #[inline(never)]
        fn audit(&self, rounds: u64) {
            for _ in 0..rounds {
                (self.0)(); // CALLS_CLOSURE
            }
        }
    }
}

#[inline(never)]
fn leaf() {
    // A loop in assembly has no inlined library calls, so the stack ends here.
    unsafe { std::arch::asm!("2: dec {0}", "jnz 2b", inout(reg) 10_000_000u64 => _) } // SPINS
}

#[inline(always)]
fn inlined() {
    leaf(); // CALLS_LEAF
}

fn main() {
    use shop::Audit;
    extern "C" {
        fn prctl(option: i32, ...) -> i32;
    }
    const PR_SET_PTRACER: i32 = 0x59616d61;
    unsafe { prctl(PR_SET_PTRACER, -1i64) };
    let ledger = shop::Ledger(|| {
        inlined(); // CALLS_INLINED
    });
    let started = Instant::now();
    println!("ready");
    while started.elapsed() < Duration::from_secs(100) {
        ledger.audit(std::env::args().count() as u64 + 9); // AUDITS
    }
}
