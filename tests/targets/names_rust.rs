// One stack through a trait method of a generic type, a closure and an inlined function.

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
        fn alarm(seconds: u32) -> u32;
    }
    const PR_SET_PTRACER: i32 = 0x59616d61;
    unsafe { prctl(PR_SET_PTRACER, -1i64) };
    let ledger = shop::Ledger(|| {
        inlined(); // CALLS_INLINED
    });
    // One endless call: a thread that loses its CPU elsewhere is rightly seen there for long.
    let rounds = (std::env::args().count() as u64) << 32;
    unsafe { alarm(100) };
    println!("ready");
    ledger.audit(rounds); // AUDITS
    println!("done");
}
