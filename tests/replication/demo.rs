//! The first two things that a new user runs: the demo, and the README's set-up.

use std::fs;

use crate::support::{Database, ITEMS, Process, Site, assert_mentions, assert_same_tables};

#[test]
fn the_demo_plays_its_tour_compares_both_sides_and_cleans_up() {
    let site = Site::new();
    fs::create_dir(site.path("temporary")).unwrap();

    let outcome = Process::spawn(
        site.command()
            .arg("demo")
            .env("TMPDIR", site.path("temporary")),
    )
    .finish();

    outcome.assert_success();
    assert_mentions(&outcome.stdout, &["--home", "Suspended", "HEALTHY"]);
    assert_eq!(outcome.stdout.matches("identical").count(), 4, "{outcome}");
    assert_eq!(fs::read_dir(site.path("temporary")).unwrap().count(), 0);
    assert!(!site.home().exists());
}

#[test]
fn the_set_up_in_the_readme_copies_a_database() {
    let readme = include_str!("../../README.md");
    let script = readme
        .split("```")
        .find(|block| block.contains("create connection"))
        .unwrap();
    let site = Site::new();
    let (primary, copy) = (
        Database::at("PDS", site.path("shop.db")),
        Database::at("RDS", site.path("copy.db")),
    );
    primary.execute(ITEMS);

    site.run(script.trim_start_matches("text"));

    assert_same_tables(&primary, &copy);
}
