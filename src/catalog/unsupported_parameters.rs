//! The parameters that scripts set and that repsh lacks.
//!
//! Naming one is no slip of the finger, so it fails as not supported rather than as unknown.

/// A system table's name follows it.
pub const PER_TABLE_PREFIX: &str = "sts_full_cache_";

#[rustfmt::skip]
pub const NAMES: &[&str] = &[
    "ascii_pack_ibq", "async_parser", "batch", "batch_begin", "block_size", "cm_fadeout_time",
    "cm_max_connections", "cmd_direct_replicate", "command_retry", "db_packet_size",
    "deferred_name_resolution", "disk_affinity", "dist_cmd_direct_replicate",
    "dist_direct_cache_read", "dist_sqt_max_cache_size", "dsi_bulk_copy", "dsi_bulk_threshold",
    "dsi_cdb_max_size", "dsi_cmd_batch_size", "dsi_cmd_prefetch", "dsi_cmd_separator",
    "dsi_command_convert", "dsi_commit_check_locks_intrvl", "dsi_commit_check_locks_log",
    "dsi_commit_check_locks_max", "dsi_commit_control", "dsi_compile_enable",
    "dsi_compile_max_cmds", "dsi_compile_retry_threshold", "dsi_fadeout_time",
    "dsi_ignore_underscore_names", "dsi_isolation_level", "dsi_keep_triggers",
    "dsi_large_xact_size", "dsi_max_cmds_in_batch", "dsi_max_cmds_to_log",
    "dsi_num_large_xact_threads", "dsi_num_threads", "dsi_partitioning_rule",
    "dsi_quoted_identifier", "dsi_replication", "dsi_row_count_validation", "dsi_rs_ticket_report",
    "dsi_serialization_method", "dsi_sqt_max_cache_size", "dsi_timer", "dump_load", "dynamic_sql",
    "dynamic_sql_cache_size", "exec_cmds_per_timeslice", "exec_prs_num_threads",
    "exec_sqm_write_request_limit", "init_sqm_write_delay", "init_sqm_write_max_delay",
    "md_sqm_write_request_limit", "memory_control", "memory_limit", "num_client_connections",
    "num_concurrent_subs", "num_msgqueues", "num_msgs", "num_mutexes", "num_stable_queues",
    "num_threads", "parallel_dist", "parallel_dsi", "password_expiration", "rec_daemon_sleep_time",
    "rollback_look_ahead", "rsi_batch_size", "rsi_fadeout_time", "rsi_packet_size",
    "rsi_sync_interval", "rsi_xact_with_large_msg", "save_interval",
    "smp_enable", "sqm_cache_enable", "sqm_cache_size", "sqm_cmd_cache_size",
    "sqm_max_cmd_in_block", "sqm_page_size", "sqm_reader_first", "sqm_warning_thr1",
    "sqm_warning_thr2", "sqm_warning_thr_ind", "sqm_write_flush", "sqt_init_read_delay",
    "sqt_max_read_delay", "stats_daemon_sleep_time", "stats_flush_rssd", "stats_intrusive_counter",
    "stats_reset_afterflush", "stats_reset_rssd", "stats_sampling", "stats_show_zero_counters",
    "sts_cachesize", "sub_daemon_sleep_time",
];
