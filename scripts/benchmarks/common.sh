#!/usr/bin/env bash
# Sourced by each benchmark: a scratch directory to work in, and the steps that they share.
set -euo pipefail

scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export REPSH_HOME="$scratch/home"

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

# Prints how many milliseconds a command takes.
milliseconds() {
    local began
    began="$(date +%s%N)"
    "$@" >&2
    echo $((($(date +%s%N) - began) / 1000000))
}

median() {
    printf '%s\n' "$@" | sort -n | sed -n "$((($# + 1) / 2))p"
}

ratio() {
    awk -v top="$1" -v bottom="$2" 'BEGIN { printf "%.2f", top / bottom }'
}

# Fails unless table t has rows, and the same ones on both sides by the sqlite3 program's hash.
compare_sides() {
    [ "$(sqlite3 replicate.db 'select count(*) from t')" -gt 0 ] &&
        [ "$(sqlite3 primary.db '.sha3sum t')" = "$(sqlite3 replicate.db '.sha3sum t')" ] &&
        return 0
    echo "FAILED: the replicate differs from the primary" >&2
    return 1
}
