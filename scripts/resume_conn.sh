#!/usr/bin/env bash
# Resumes a connection: the one given as DS.db, or SECOND_DS.pubs2.
# Copy this file into the home's sched directory, then:
#
#     create schedule evening as '0 22 * * *' for exec 'resume_conn.sh DS.db'
set -euo pipefail

exec repsh -C "resume connection to ${1:-SECOND_DS.pubs2}"
