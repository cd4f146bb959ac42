#!/usr/bin/env bash
# A program as a primary: sends each line of a growing file to repsh as a row, exactly once.
#
#   REPSH_PASSWORD=... ltl_example.sh FILE -S HOST:PORT -U USER
#
# The user needs 'connect source', and the server this set-up:
#
#   create connection to APP.log with log transfer on
#   create replication definition lines with primary at APP.log
#       (number int, line varchar(255)) primary key (number)
#
# It keeps no state of its own. Each origin queue id is a line's number and then a step, so the
# server's truncation point says where to go on.
set -euo pipefail

file="$1"
shift
repsh=("${REPSH:-repsh}" "$@" --retserverror --format csv -b)

truncation="$("${repsh[@]}" -C 'get truncation APP.log')"
# Its line may have been cut short. The steps that the server has are dropped as repeats.
number=$((16#${truncation:2:16}))
[ "$number" -gt 0 ] || number=1

send() {
    printf 'distribute @origin_qid=0x%016x%02x, @tran_id=0x%016x %s\n' "$number" "$1" "$number" "$2"
}

{
    echo 'connect source lti APP.log 760'
    tail -n "+$number" -- "$file" | while IFS= read -r line; do
        send 1 'begin transaction'
        send 2 "applied 'lines'.rs_insert yielding after @number=$number, @line='${line//\'/\'\'}'"
        send 3 'commit transaction'
        # A batch is on disk when it is answered, and larger batches wait for that less often.
        [ $((number % 1000)) -ne 0 ] || echo go
        number=$((number + 1))
    done
    echo go
} | "${repsh[@]}" >/dev/null
