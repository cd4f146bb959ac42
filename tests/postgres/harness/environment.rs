//! Keeps the developer's own PostgreSQL settings and passwords away from every child process.

use std::env;
use std::fs;
use std::path::Path;
use std::sync::Once;

/// Changes the environment of this process, since that is the one that a `Site` hands on.
pub fn isolate() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let home = Path::new(env!("CARGO_TARGET_TMPDIR")).join("empty-home");
        fs::create_dir_all(&home).unwrap();
        let names = env::vars_os().map(|(name, _)| name);
        let settings: Vec<_> = names
            .filter(|name| name.as_encoded_bytes().starts_with(b"PG"))
            .collect();

        // SAFETY: each test begins by starting a cluster, which comes here first. So the other
        // tests are waiting for this `Once`, and no C code is reading the environment.
        unsafe {
            for name in settings {
                env::remove_var(name);
            }
            env::set_var("HOME", &home);
            env::set_var("PGPASSFILE", home.join(".pgpass"));
        }
    });
}
