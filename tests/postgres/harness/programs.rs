//! Finds PostgreSQL's programs, and runs the server's as a user that it accepts.

use std::env;
use std::fs;
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use rustix::process::geteuid;

static DIRECTORY: LazyLock<PathBuf> = LazyLock::new(|| {
    let found = newest_from_debian().or_else(first_on_the_path);
    found.expect("PostgreSQL is not installed; scripts/test installs it")
});

/// The server refuses to run as root, so root lends it the `postgres` account.
static ACCOUNT: LazyLock<Option<Account>> = LazyLock::new(|| {
    geteuid().is_root().then(|| Account {
        user: id_of_postgres("-u"),
        group: id_of_postgres("-g"),
    })
});

struct Account {
    user: u32,
    group: u32,
}

pub fn client(program: &str) -> Command {
    Command::new(DIRECTORY.join(program))
}

pub fn server(program: &str, directory: &Path) -> Command {
    let mut command = client(program);
    command.current_dir(directory);
    if let Some(account) = &*ACCOUNT {
        command.uid(account.user).gid(account.group);
    }
    command
}

pub fn give_to_server(path: &Path) {
    if let Some(account) = &*ACCOUNT {
        chown(path, Some(account.user), Some(account.group)).unwrap();
    }
}

fn newest_from_debian() -> Option<PathBuf> {
    let versions = fs::read_dir("/usr/lib/postgresql").ok()?.flatten();
    let with_server = versions.filter(|version| version.path().join("bin/initdb").exists());
    let newest =
        with_server.max_by_key(|version| version.file_name().to_str()?.parse::<u32>().ok())?;
    Some(newest.path().join("bin"))
}

fn first_on_the_path() -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).find(|directory| directory.join("initdb").exists())
}

fn id_of_postgres(flag: &str) -> u32 {
    let output = Command::new("id").args([flag, "postgres"]).output();
    let text = String::from_utf8(output.unwrap().stdout).unwrap();
    text.trim().parse().expect("there is no user 'postgres'")
}
