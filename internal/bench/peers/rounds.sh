#!/usr/bin/env bash
# Runs BOSE and every peer in turn, several times over, so that a slow spell of the machine falls on all of them.
set -euo pipefail
cd "$(dirname "$0")"

rounds=${ROUNDS:-3}
read -ra sizes <<<"${SIZES:-1000 10000}"
read -ra parts <<<"${PARTS:-orders latency throughput wakeups sharing alone}"

run() {
	echo "round $round of $rounds: $*" >&2
	./run.sh "$@"
}

declare -A peers=([sqlite]='goworkflows dbos' [postgres]='dbos temporal') best
libraries=(bose-sqlite goworkflows-sqlite dbos-sqlite bose-mysql goworkflows-mysql bose-postgres dbos-postgres)

# It notes the best peer's W6 on each store.
orders() {
	for store in sqlite postgres; do
		local figures=''
		run "bose-orders-$store" -only W6,W7 -n "${sizes[0]}"
		for peer in ${peers[$store]}; do
			figures+=$(run "$peer-$store" -only W6,W7 -n "${sizes[0]}")$'\n'
		done
		printf %s "$figures"
		best[$store]=$(sed -n 's/.*"W6".*"value":\([0-9.]*\).*/\1/p' <<<"$figures" | LC_ALL=C sort -g | tail -n 1)
	done
}

latency() {
	for store in sqlite postgres; do
		local rate
		rate=$(LC_ALL=C awk "BEGIN { print ${best[$store]:?the part latency needs the part orders before it} / 2 }")
		for engine in bose-orders ${peers[$store]}; do
			run "$engine-$store" -only W8 -n "${ARRIVALS:-5000}" -rate "$rate"
		done
	done
}

throughput() {
	for n in "${sizes[@]}"; do
		for engine in "${libraries[@]}"; do
			run "$engine" -only W1,W2,W3 -n "$n"
		done
	done
	run limit
}

wakeups() {
	for engine in "${libraries[@]}"; do
		run "$engine" -only W4,W5
	done
	run bose-sqlite -only W4-remote,W5-long
}

sharing() {
	run bose-sqlite -only waiters,start-behind,call-behind
	run bose-sqlite -only waiters -n 1000
}

# These have no workflow engine as their peer.
alone() {
	run interp
	run bose-sqlite -only fib,loop,map,sleepers,timers,upgrade,forks,shell,explore
	run bose-sqlite -only forks -n 1000
	run bose-sqlite -only batch,forks-woken,forks-locked,forks-failing
}

for ((round = 1; round <= rounds; round++)); do
	for part in "${parts[@]}"; do
		"$part"
	done
done
