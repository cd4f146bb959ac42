#!/usr/bin/env bash
# Suspends a connection: the one given as DS.db, or SECOND_DS.pubs2.
# Copy this file into the home's sched directory, then:
#
#     create schedule morning as '0 6 * * *' for exec 'suspend_conn.sh DS.db'
set -euo pipefail

exec repsh -C "suspend connection to ${1:-SECOND_DS.pubs2}"
