//! What a delayed replicate does about changes that it cannot simply apply.

use crate::support::{ITEMS, assert_mentions, code, replicating, subscription, wait_until};

#[test]
fn the_backlog_before_a_schema_change_is_applied_before_the_replicate_stops() {
    for later_change in ["", "update items set stock = 0"] {
        let (site, primary, replicate) = replicating(ITEMS);
        site.run("alter connection to RDS.shop set dsi_timer to '01:00'");
        primary.execute("insert into items values (4, 'rivet', 40)");
        wait_until("the insert is held", || {
            site.run("admin who").contains("DSI timer")
        });

        primary.execute("alter table items add column colour text");
        primary.execute(later_change);
        wait_until("the change is noticed", || {
            site.log().contains("must be resynced")
        });
        assert!(site.table("admin who_is_down").rows.is_empty());

        site.run("alter connection to RDS.shop set dsi_timer to '00:00'");
        site.await_halt(code::COPY_NEEDED);
        assert_eq!(
            replicate.values::<i64>("select sum(stock) from items"),
            [100]
        );

        site.run(&format!("resync {}", subscription(&primary, &replicate)));
        site.assert_replicated(&primary, &replicate);
    }
}

#[test]
fn a_resync_says_that_its_copy_is_not_delayed() {
    let (site, primary, replicate) = replicating(ITEMS);
    site.run("alter connection to RDS.shop set dsi_timer to '01:00'");
    let answer = site.run(&format!("resync {}", subscription(&primary, &replicate)));
    assert_mentions(&answer, &["a copy is not delayed"]);
}

#[test]
fn commits_held_by_the_write_delay_are_not_quiet() {
    let (site, primary, _) = replicating(ITEMS);
    site.run(
        "configure replication server set init_sqm_write_max_delay to '600000'
         configure replication server set init_sqm_write_delay to '600000'",
    );
    primary.execute("insert into items values (4, 'rivet', 40)");
    let answer = site.run_failing("wait for replication timeout 1", code::TIMEOUT);
    assert_mentions(&answer, &["init_sqm_write_delay"]);
    assert_eq!(site.table("admin health").column("Quiesce"), ["FALSE"]);
}
