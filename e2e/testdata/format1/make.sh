#!/bin/sh
# Fills the empty store $BOSE_DB with the bose of format 1 that is on PATH. The dumps beside this file were made so, and never change.
# $HTTP_PROXY must name a server that answers 503.
set -e
bose init
bose compile "$(dirname "$0")/waits.spl"
bose dispatcher & dispatcher=$!
start() { bose start waits.spl "$1" --data "\"${2:-$1}\""; }
idle() { until bose status --json | grep -q '"due":0'; do sleep 0.1; done; }

start holder; idle
for id in sleep timer far_timer timer_and_lock message timeout select join task run http callback waiter created_lock parent cancelled failed nested floats guessed done; do
	start $id
done
start slot_1 slot; start slot_2 slot; idle; start slot_3 slot
bose start waits.spl parked door --data '"done"'
bose send message first '"1"' --key once
bose send nested tea '"green"'
bose continue failed main '' 'parcels=0'
bose continue task main '' 'kept'
idle
bose cancel cancelled
bose token add reader --role viewer
bose schedule add odd waits.spl '0 0 */2 * 1' --data '"done"'
bose schedule pause odd
idle; sleep 1
kill $dispatcher; wait $dispatcher

start checkpoints
bose request sleep '' 'write("asked\n");'
