#!/bin/sh
# Stands for a payment gateway: order.spl calls it with the process id, the
# subprocess id and the amount, and it answers through subprocess_continue.
set -eu
process=$1 subprocess=$2 amount=$3
ledger=$BOSE_HOME/charges.txt

# A command is launched at least once, so a second launch must find the first one's charge.
if ! grep -qs "^$BOSE_IDEMPOTENCY_KEY " "$ledger"; then
	echo "$BOSE_IDEMPOTENCY_KEY $process $amount" >>"$ledger"
fi
sleep 2 # the bank thinks it over
subprocess_continue "$process" "$subprocess" --data "{\"receipt\": \"R-$amount\"}"
