//! The fuzzer's targets, on their seeds and on seeded damage to them. `scripts/fuzz` goes much further.

mod targets;

use std::panic::catch_unwind;

use fastrand::Rng;

use targets::TARGETS;

const DAMAGED_INPUTS: usize = 300;

#[test]
fn no_parser_panics() {
    for target in &TARGETS {
        let (seeds, mut random) = ((target.seeds)(), Rng::with_seed(1));
        let damaged = (0..DAMAGED_INPUTS).map(|_| damage(&seeds, &mut random));
        for input in seeds.iter().cloned().chain(damaged) {
            let survived = catch_unwind(|| (target.read)(&input)).is_ok();
            assert!(survived, "{} panicked on {}", target.name, input.escape_ascii());
        }
    }
}

/// One seed, with a piece replaced by a piece of another or by any byte.
fn damage(seeds: &[Vec<u8>], random: &mut Rng) -> Vec<u8> {
    let mut piece = || {
        let seed = &seeds[random.usize(..seeds.len())];
        let start = random.usize(..seed.len());
        (seed.clone(), start..seed.len().min(start + random.usize(..12)))
    };
    let ((mut input, gap), (other, filler)) = (piece(), piece());
    input.splice(gap, if random.bool() { other[filler].to_vec() } else { vec![random.u8(..)] });
    input
}
