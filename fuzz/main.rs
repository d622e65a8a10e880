//! Puts one of the targets of `tests/parsers` under libFuzzer. Run it through `scripts/fuzz`.

#![no_main]

#[path = "../tests/parsers/targets/mod.rs"]
mod targets;

use std::sync::LazyLock;
use std::{env, fs};

use targets::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").expect("FUZZ_TARGET names the target");
    TARGETS.iter().find(|target| target.name == name).expect("there is no such target")
});

fn plant_seeds() {
    let corpus = env::var("FUZZ_CORPUS").expect("FUZZ_CORPUS names a folder");
    for (number, seed) in (TARGET.seeds)().iter().enumerate() {
        fs::write(format!("{corpus}/seed-{number}"), seed).expect("cannot write a seed");
    }
}

libfuzzer_sys::fuzz_target!(init: plant_seeds(), |input: &[u8]| (TARGET.read)(input));
