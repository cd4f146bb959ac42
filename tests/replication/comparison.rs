//! The checks that the other tests lean on must object to a damaged replica.

use crate::support::{Database, Journal, Site, bank, compare_tables};

const SCHEMA: &str = "
    create table things (label text collate nocase, value);
    insert into things values
        ('twin', 1), ('twin', 1), ('zero', 0.0), ('text', 'a'), ('none', null), ('tenth', 0.1);";

fn twins(schema: &str) -> (Site, Database, Database) {
    let site = Site::new();
    let primary = site.database("PDS");
    primary.execute(schema);
    let replica = primary.back_up();
    (site, primary, replica)
}

#[test]
fn the_same_rows_in_another_order_are_equal() {
    let (_site, primary, replica) = twins(SCHEMA);
    replica.execute("update things set rowid = -rowid");

    assert_eq!(compare_tables(&primary, &replica), Ok(()));
}

#[test]
fn every_kind_of_damage_is_a_difference() {
    let damages = [
        "delete from things where rowid = 1",
        "insert into things values ('twin', 1)",
        "update things set label = 'text', value = 'a' where rowid = 1",
        "update things set label = 'TWIN' where rowid = 1",
        "update things set value = 1.0 where rowid = 1",
        "update things set value = '1' where rowid = 1",
        "update things set value = -0.0 where label = 'zero'",
        "update things set value = x'61' where label = 'text'",
        "update things set value = 'a' || char(0) where label = 'text'",
        "update things set value = '' where label = 'none'",
        "update things set value = 0.10000000000000002 where label = 'tenth'",
        "alter table things add column extra",
        "delete from things",
        "drop table things",
    ];
    for damage in damages {
        let (_site, primary, replica) = twins(SCHEMA);
        replica.execute(damage);

        assert!(compare_tables(&primary, &replica).is_err(), "{damage}");
    }
}

#[test]
fn having_nothing_to_compare_is_a_failure() {
    for schema in ["", "create table empty (value)"] {
        let (_site, primary, replica) = twins(schema);

        assert!(compare_tables(&primary, &replica).is_err(), "{schema}");
    }
}

#[test]
#[should_panic(expected = "part of a transaction")]
fn the_audit_objects_to_half_a_transfer() {
    let (_site, _, replica) = twins(&bank::schema(Journal::Rollback));
    replica.execute("update savings set balance = balance + 1 where id = 1");

    bank::audit(&replica);
}

#[test]
#[should_panic(expected = "lost or repeated")]
fn the_audit_objects_to_a_repeated_entry() {
    let (_site, _, replica) = twins(&bank::schema(Journal::Rollback));
    replica.execute("insert into ledger select * from ledger limit 1");

    bank::audit(&replica);
}
