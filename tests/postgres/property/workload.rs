//! Random transactions that always succeed, over so few keys that they keep meeting.

use fastrand::Rng;

const TABLES: [&str; 4] = ["keyed", "pairs", "handles", "heap"];

pub const SCHEMA: &str = "
    create table keyed (id int primary key, n int, body text);
    create table pairs (id int, side int, n int, body text, primary key (id, side));
    create table handles (id int primary key, handle int unique, n int, body text);
    create table heap (id int, n int, body text);
    alter table keyed alter body set storage external;
    alter table pairs alter body set storage external;
    alter table heap alter body set storage external;";

/// The comparison refuses an empty table.
pub const A_ROW_IN_EACH_TABLE: &str = "
    insert into keyed values (0) on conflict do nothing;
    insert into pairs values (0, 0) on conflict do nothing;
    insert into handles values (0) on conflict do nothing;
    insert into heap values (0);";

const KEYS: u32 = 40;

pub struct Workload {
    random: Rng,
}

impl Workload {
    pub fn new(seed: u64) -> Self {
        Workload {
            random: Rng::with_seed(seed),
        }
    }

    /// Also says whether it commits. If so, it changes at least one row.
    pub fn transaction(&mut self) -> (String, bool) {
        let mut sql = format!("begin;\n{};\n", self.upsert());
        for _ in 0..self.random.u8(..6) {
            let statement = self.statement();
            sql += &match self.random.u8(..15) {
                0 => format!("savepoint s; {statement}; rollback to s;\n"),
                _ => format!("{statement};\n"),
            };
        }

        let commits = self.random.u8(..15) > 0;
        sql += if commits { "commit;\n" } else { "rollback;\n" };
        (sql, commits)
    }

    fn upsert(&mut self) -> String {
        let (id, n) = (self.key(), self.number());
        format!("insert into keyed values ({id}, {n}) on conflict (id) do update set n = {n}")
    }

    fn statement(&mut self) -> String {
        let table = self.random.choice(TABLES).unwrap();
        match self.random.u8(..200) {
            0 => format!("truncate {table}"),
            1..70 => self.insert(table),
            70..120 => format!("update {table} set n = {} {}", self.number(), self.rows()),
            120..135 => format!("update {table} set body = {} {}", self.body(), self.rows()),
            135..160 => self.change_key(table),
            160..170 => self.swap_handles(),
            170..180 => format!(
                "delete from heap where ctid = (select min(ctid) from heap {})",
                self.rows()
            ),
            _ => format!("delete from {table} {}", self.rows()),
        }
    }

    fn insert(&mut self, table: &str) -> String {
        let second_key = match table {
            "pairs" => format!("{},", self.random.u8(..2)),
            "handles" => format!("nullif((id + {}) % {KEYS}, 0),", self.key()),
            _ => String::new(),
        };
        let (n, body, rows) = (self.number(), self.body(), self.rows());
        format!(
            "insert into {table} select id, {second_key} {n}, {body}
             from generate_series(0, {KEYS}) id {rows} on conflict do nothing"
        )
    }

    fn change_key(&mut self, table: &str) -> String {
        let (from, to) = (self.key(), self.key());
        format!(
            "update {table} set id = {to}
             where id = {from} and not exists (select from {table} where id = {to})"
        )
    }

    fn swap_handles(&mut self) -> String {
        let (one, other) = (self.key(), self.key());
        format!(
            "update handles set handle = -1 where handle = {one};
             update handles set handle = {one} where handle = {other};
             update handles set handle = {other} where handle = -1"
        )
    }

    /// Mostly one key, and sometimes enough for a bulk statement.
    fn rows(&mut self) -> String {
        let first = self.key();
        let more = self.random.choice([0, 0, 0, 0, 0, 0, 3, 25]).unwrap();
        format!("where id between {first} and {}", first + more)
    }

    fn key(&mut self) -> u32 {
        self.random.u32(..KEYS)
    }

    fn number(&mut self) -> &'static str {
        self.random.choice(["null::int", "0", "1", "2"]).unwrap()
    }

    fn body(&mut self) -> String {
        match self.random.u8(..8) {
            0 => format!("repeat('{}', 3000)", self.random.alphabetic()),
            1..4 => "null".to_owned(),
            4 => "''".to_owned(),
            _ => format!("'{}'", self.random.char('a'..='c')),
        }
    }
}
