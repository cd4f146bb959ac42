//! URLs, passwords and where they are kept, and plain SQL through a connection.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::harness::{Cluster, Endpoint, ITEMS, Image, Postgres, Scene};
use crate::support::{Process, Site, assert_mentions, code};

const PASSWORD: &str = "p@ss:w/rd-xyzzy";
const PASSWORD_IN_A_URL: &str = "p%40ss%3Aw%2Frd-xyzzy";

/// Part of the password however it is spelled, and of the wrong one too.
const TELLTALE: &str = "xyzzy";

fn create_users(database: &Postgres) {
    database.execute(&format!(
        "create role scram_user superuser login password '{PASSWORD}';
         set password_encryption = md5;
         create role md5_user superuser login password '{PASSWORD}'"
    ));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn passwords_log_in_across_a_restart_and_are_kept_in_one_file_alone() {
    let cluster = Cluster::running("");
    let primary = cluster.create_database("PDS");
    let replicate = cluster.create_database("RDS");
    primary.execute(ITEMS);
    create_users(&primary);
    let mut site = Site::serving();
    let mut printed = String::new();

    for login in ["scram_user:wrong-xyzzy", "md5_user:wrong-xyzzy", "md5_user"] {
        let url = primary.url_for(login);
        let create = format!("create connection to {primary} set url to '{url}'");
        printed += &site.run_failing(&create, code::UNREACHABLE);
    }

    let with_password = primary.url_for(&format!("scram_user:{PASSWORD_IN_A_URL}"));
    let without_login = replicate.url().replace("postgres@", "");
    printed += &site.run(&format!(
        "create connection to {primary} set url to '{with_password}' with log transfer on
         create connection to {replicate} set url to '{without_login}'
             set username to md5_user set password to '{PASSWORD}'
         create database replication definition all_of_PDS with primary at {primary}"
    ));
    printed += &site.subscribe_all(&primary, &replicate);
    site.catch_up();

    site.stop();
    primary.execute("update items set stock = 0");
    site.start();
    site.assert_streamed(&primary, &[&replicate]);
    let owner = "select tableowner from pg_tables where tablename = 'items'";
    assert_eq!(replicate.value(owner), "md5_user");

    for command in [
        "admin who",
        "admin who, dsi",
        "admin config",
        "connect to rssd\nselect * from rs_databases",
    ] {
        printed += &site.unwrapped(command);
    }
    site.stop();
    assert!(!printed.contains(TELLTALE), "{printed}");
    assert_eq!(
        Image::of(&site.home()).files_holding(TELLTALE),
        [Path::new("secrets.json")]
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_password_file_is_used_only_if_it_is_private() {
    let cluster = Cluster::running("");
    let database = cluster.create_database("RDS");
    create_users(&database);
    let url = database.url_for("scram_user");
    let create = format!("create connection to {database} set url to '{url}'");
    let (port, escaped) = (cluster.port(), PASSWORD.replace(':', r"\:"));
    let lines = format!(
        "# The first line that matches counts.\n\
         127.0.0.1:{port}:other:scram_user:wrong\n\
         127.0.0.1:{port}:*:scram_user:{escaped}\n\
         127.0.0.1:{port}:*:*:wrong\n"
    );

    let cases: [(&str, u32, &[u32]); 3] = [
        (".pgpass", 0o600, &[]),
        ("named", 0o600, &[]),
        (".pgpass", 0o644, &[code::UNREACHABLE]),
    ];
    for (name, mode, errors) in cases {
        let site = Site::new();
        let file = site.path(name);
        fs::write(&file, &lines).unwrap();
        fs::set_permissions(&file, Permissions::from_mode(mode)).unwrap();
        let mut shell = site.command();
        shell.env("HOME", site.path("")).args(["-C", &create]);
        match name {
            ".pgpass" => shell.env_remove("PGPASSFILE"),
            _ => shell.env("PGPASSFILE", &file),
        };

        let outcome = Process::spawn(&mut shell).finish();

        assert_eq!(outcome.error_numbers(), errors, "{name}: {outcome}");
        assert_eq!(outcome.succeeded(), errors.is_empty(), "{name}: {outcome}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn plain_sql_runs_through_a_socket_and_a_failure_to_connect_says_why() {
    let mut scene = Scene::replicating(ITEMS);
    let (site, primary, _) = scene.parts();
    let (directory, port) = (scene.cluster.directory().display(), scene.cluster.port());
    let by_socket = format!("postgresql://postgres@:{port}/pds?host={directory}");
    let create = |name: &str, url: &str| format!("create connection to {name} set url to '{url}'");
    site.run(&create("SOCKET.shop", &by_socket));

    let result = site.table(
        "connect to SOCKET.shop
         select name, inet_client_addr() as client from items where id < 3 order by id",
    );
    assert_eq!(result.columns, ["name", "client"]);
    assert_eq!(result.rows, [["bolt", "NULL"], ["nut", "NULL"]]);

    let written = site.run("connect to PDS.shop\nupdate items set stock = 7 where id > 1");
    assert_mentions(&written, &["(2 rows affected)"]);
    scene.assert_streamed();
    let refused = site.run_failing("connect to PDS.shop\nselect * from absent", code::DATABASE);
    assert_mentions(&refused, &["\"absent\" does not exist"]);

    let url = primary.url();
    let no_database = create("OTHER.shop", &url.replace("/pds", "/nowhere"));
    let error = site.run_failing(&no_database, code::UNREACHABLE);
    assert_mentions(&error, &["nowhere"]);

    // A clean stop waits for the walsender, which waits for our word on what it has sent.
    scene.cluster.stop();
    let no_server = create("OTHER.shop", &url);
    let error = scene.site.run_failing(&no_server, code::UNREACHABLE);
    assert_mentions(&error, &[&port.to_string()]);
}
