//! Seeds for the random tests: fixed by default, so that every run tries the same things.

/// The seed to use, which is printed so that a failure can be replayed.
pub fn seed(default: u64) -> u64 {
    let seed = number_from_environment("REPSH_TEST_SEED", default);
    println!("REPSH_TEST_SEED={seed}");
    seed
}

pub fn number_from_environment(variable: &str, default: u64) -> u64 {
    match std::env::var(variable) {
        Ok(text) => text
            .parse()
            .unwrap_or_else(|_| panic!("{variable} is not a number")),
        Err(_) => default,
    }
}
