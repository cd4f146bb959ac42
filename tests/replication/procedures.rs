//! The RSSD's procedures, at the RCL prompt and after `connect to rssd`.

use crate::support::{ITEMS, Site, assert_mentions, code, connected, subscription};

/// A database subscription at RDS, and a table subscription at TDS that has yet to be copied.
fn site_with_both_kinds() -> Site {
    let schema = format!("{ITEMS} create table notes (text)");
    let (site, primary, replicate) = connected(&schema);
    site.define_database(&primary, "not replicate tables in (notes)");
    site.run(&format!("create {}", subscription(&primary, &replicate)));
    site.catch_up();

    let third = site.add_replicate("TDS");
    site.run("suspend connection to TDS.shop");
    let definition = "with primary table named items with replicate table named goods \
        (id int, name as label text)";
    site.subscribe_to_table("goods", definition, &third, "");
    site
}

#[track_caller]
fn csv(site: &Site, batch: &str) -> String {
    let outcome = site.spawn(&["--format", "csv", "-C", batch]).finish();
    outcome.assert_success();
    let lines = outcome.stdout.lines().filter(|line| !line.is_empty());
    Vec::from_iter(lines).join("\n")
}

#[test]
fn each_procedure_has_its_columns_and_true_values() {
    let site = site_with_both_kinds();
    for (call, expected) in [
        (
            "rs_helpdb",
            "dsname,dbname,dbid,controlling_prs,errorclass,repserver_errorclass,funcclass,status\n\
             PDS,shop,101,repsh,rs_sqlserver_error_class,rs_repserver_error_class,rs_sqlserver_function_class,Log Transfer is ON\n\
             RDS,shop,102,repsh,rs_sqlserver_error_class,rs_repserver_error_class,rs_sqlserver_function_class,Log Transfer is OFF\n\
             TDS,shop,103,repsh,rs_sqlserver_error_class,rs_repserver_error_class,rs_sqlserver_function_class,\"Log Transfer is OFF, DSI is suspended\"",
        ),
        (
            "rs_helprep GOODS",
            "Rep def,PRS,Primary DS.DB,Primary Table,Replicate Table,Type\n\
             goods,repsh,PDS.shop,items,goods,Tbl\n\
             Col. Name,Rep. Col. Name,Primary Key\n\
             id,id,yes\n\
             name,label,no",
        ),
        (
            "rs_helpsub",
            "Subscription Name,Rep. Def. Name,Replicate DS.DB,A/C,Status at RRS,Status at PRS,\
             Dynamic SQL\n\
             goods_sub,goods,TDS.shop,0,ACTIVATING,ACTIVATING,",
        ),
        (
            "rs_helpdbrep all_of_PDS, PDS, shop",
            "DB Rep.Def.Name,Primary DS.DB,PRS,Tables\n\
             all_of_PDS,PDS.shop,repsh,All but notes",
        ),
        (
            "rs_helpdbsub 'PDS_to_RDS', RDS, shop",
            "Subscription Name,DB Rep.Def.Name,Primary DS.DB,Replicate DS.DB,Status at RRS,\
             Status at PRS\n\
             PDS_to_RDS,all_of_PDS,PDS.shop,RDS.shop,VALID,VALID",
        ),
    ] {
        assert_eq!(csv(&site, call), expected);
        assert_eq!(csv(&site, &format!("connect to rssd\n{call}")), expected);
    }

    assert_eq!(site.table("rs_helpdb rds, shop").column("dbid"), ["102"]);
    site.run("resume connection to TDS.shop");
    site.catch_up();
    let listing = site.table("rs_helpsub goods_sub, goods, TDS, shop");
    assert_eq!(listing.column("Status at RRS"), ["VALID"]);
}

#[test]
fn a_name_that_matches_nothing_gets_a_suggestion() {
    let site = site_with_both_kinds();
    for (call, advice) in [
        ("rs_helpdb RDS, shp", "Did you mean 'RDS.shop'?"),
        ("rs_helprep godos", "Did you mean 'goods'?"),
        ("rs_helprep all_of_PDS", "Run: rs_helpdbrep all_of_PDS"),
        ("rs_helpdbrep all_of_PSD", "Did you mean 'all_of_PDS'?"),
        ("rs_helpdbrep all_of_PDS, RDS, shop", "primary at RDS.shop"),
        ("rs_helpsub good_sub", "Did you mean 'goods_sub'?"),
        ("rs_helpsub goods_sub, good", "Did you mean 'goods'?"),
        ("rs_helpsub goods_sub, goods, RDS, shop", "at RDS.shop"),
        ("rs_helpdbsub goods_sub", "Run: rs_helpsub goods_sub"),
    ] {
        assert_mentions(&site.run_failing(call, code::UNKNOWN_OBJECT), &[advice]);
    }
    site.run_failing("rs_helpdb PDS", code::SYNTAX);
}

#[test]
fn in_the_rssd_procedures_mix_with_sql() {
    let (site, _primary, _replicate) = connected(ITEMS);
    let output = csv(
        &site,
        "connect to rssd
         select 'a\nrs_helpdb' as first
         rs_helprep -- none yet
         values (2); EXEC rs_helpdb RDS,
             shop; select 3 as rs_helpsub
         disconnect
         admin echo, 'out'",
    );
    assert_mentions(
        &output,
        &[
            "first\n\"a\nrs_helpdb\"\nRep def,",
            "column1\n2\ndsname,",
            "status\nRDS,shop,102",
            "rs_helpsub\n3\nEcho\nout",
        ],
    );

    let mistake = site.run_failing("connect to rssd\n\nrs_helprep a b\nselect 1", code::SYNTAX);
    assert_mentions(&mistake, &["Line 3, character 14"]);
    site.run("connect to rssd\nrs_helppartition");
    site.run_failing("connect to PDS.shop\nrs_helpdb", code::DATABASE);
}
