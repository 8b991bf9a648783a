#!/bin/sh
# The program of the workload's workers: job.sh WORKER
mark=$(tr -d '"')
[ -n "$mark" ] || exit 1 # its worker was killed before it gave the input
echo "$BOSE_PROCESS_ID $mark $BOSE_IDEMPOTENCY_KEY" >>launches
echo "$BOSE_PROCESS_ID $BOSE_TRY $1" >>tries
case $BOSE_TRY/$BOSE_PROCESS_ID/$mark in
1/struck*) sleep 0.5 ;; # long enough to be struck
*/struck*) sleep 1.5 ;; # long enough for a frozen worker to wake and send the result of an earlier try
1/*[01]) exit 1 ;;      # some first tries fail
*) sleep 0.1 ;;
esac
echo "{\"mark\": \"$mark\", \"number\": $BOSE_TRY}"
