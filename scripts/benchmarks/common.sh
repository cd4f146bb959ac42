#!/usr/bin/env bash
# Sourced by each benchmark: a scratch directory to work in, and the steps that they share.
set -euo pipefail

scripts="$(realpath "$(dirname "$0")/..")"
scratch="$(mktemp -d)"
engine_pid=
serve_flags=()
cd "$scratch"
export scripts REPSH_HOME="$scratch/home" XDG_CONFIG_HOME="$scratch/config"

# A benchmark that starts a server of its own replaces this.
stop_others() { :; }

clean_up() {
    [ -z "$engine_pid" ] || { kill "$engine_pid" && wait "$engine_pid"; }
    stop_others
    rm -rf "$scratch"
}
trap clean_up EXIT

fail() {
    echo "FAILED: $1" >&2
    exit 1
}

serve() {
    mkfifo announcements
    "$REPSH" serve "${serve_flags[@]}" >announcements &
    engine_pid=$!
    grep -q ready announcements
}

# Runs a batch on an engine of its own, and shows its output only if it fails.
rcl() {
    "$REPSH" -C "$1" >rcl.out 2>&1 || { cat rcl.out >&2; return 1; }
}

subscribe() {
    rcl "create connection to P.db set url to 'sqlite:primary.db' with log transfer on
         create connection to R.db set url to 'sqlite:replicate.db'
         create database replication definition d with primary at P.db
         create subscription s for database replication definition d
             with primary at P.db with replicate at R.db
         wait for replication"
}

# Prints how many microseconds a command takes, which must succeed.
microseconds() {
    local began="${EPOCHREALTIME/[.,]/}"
    "$@" >/dev/null || fail "$1 failed"
    echo $((${EPOCHREALTIME/[.,]/} - began))
}

median() {
    printf '%s\n' "$@" | sort -n | sed -n "$((($# + 1) / 2))p"
}

ratio() {
    awk -v top="$1" -v bottom="$2" 'BEGIN { printf "%.2f", top / bottom }'
}

# Fails unless table t has rows, and the same ones on both sides by the sqlite3 program's hash.
compare_sides() {
    [ "$(sqlite3 replicate.db 'select count(*) from t')" -gt 0 ] || fail "the replicate is empty"
    [ "$(sqlite3 primary.db '.sha3sum t')" = "$(sqlite3 replicate.db '.sha3sum t')" ] ||
        fail "the replicate differs from the primary"
}
