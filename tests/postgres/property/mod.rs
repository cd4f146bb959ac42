//! However a random backlog is applied, the replicate ends as the primary does.
//!
//! `REPSH_TEST_SEED` and `REPSH_TEST_ROUNDS` try other workloads, and more of them.

mod workload;

use crate::harness::{Endpoint, ROW_BY_ROW, Scene};
use crate::readings::Readings;
use crate::support::{number_from_environment, seed};
use workload::{A_ROW_IN_EACH_TABLE, SCHEMA, Workload};

const TRANSACTIONS_PER_ROUND: usize = 80;

/// Small groups compile on their own more often, as fewer of them hold a swap or a truncate.
const COMPILE_LIMITS: [&str; 3] = ["10000", "15", "120"];

#[test]
#[ignore = "needs PostgreSQL"]
fn compiled_parallel_and_row_by_row_replicates_all_end_as_the_primary_does() {
    let scene = Scene::replicating(SCHEMA);
    let (site, primary, compiled) = scene.parts();
    let compiled_sqlite = site.copy_to_sqlite(primary, "LDS");
    let plain_sqlite = site.copy_to_sqlite(primary, "PLAIN_LDS");
    let [plain, parallel] = ["PLAIN", "PARALLEL_RDS"].map(|server| {
        let replicate = scene.cluster.create_database(server);
        site.connect_replicate(&replicate);
        site.subscribe_all(primary, &replicate);
        replicate
    });
    site.catch_up();
    site.tune(&plain, ROW_BY_ROW);
    site.tune(&plain_sqlite, ROW_BY_ROW);
    let four_threads = [
        ("dsi_num_threads", "4"),
        ("dsi_serialization_method", "no_wait"),
        ("dsi_large_xact_size", "30"),
    ];
    site.tune(&parallel, &four_threads);
    let replicates: [&dyn Endpoint; 5] =
        [compiled, &compiled_sqlite, &plain_sqlite, &plain, &parallel];
    let mut workload = Workload::new(seed(1));

    let rounds = number_from_environment("REPSH_TEST_ROUNDS", 6) as usize;
    for (round, limit) in COMPILE_LIMITS.iter().cycle().take(rounds).enumerate() {
        println!("Round {round}");
        site.tune(compiled, &[("dsi_compile_max_cmds", limit)]);
        site.tune(&compiled_sqlite, &[("dsi_compile_max_cmds", limit)]);
        let (mut script, mut commits) = (String::new(), 0);
        for _ in 0..TRANSACTIONS_PER_ROUND {
            let (sql, does_commit) = workload.transaction();
            script += &sql;
            commits += u32::from(does_commit);
        }

        site.as_backlog(&replicates, commits, || {
            primary.execute(&(script + A_ROW_IN_EACH_TABLE));
        });

        site.assert_streamed(primary, &replicates);
    }

    let readings = Readings::take(site);
    let has_compiled = |id| readings.at(id, "DSIEXEC CmdsCompiled") > 0.0;
    assert_eq!(
        [102, 103, 104, 105].map(has_compiled),
        [true, true, false, false]
    );
}
