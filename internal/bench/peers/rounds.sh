#!/usr/bin/env bash
# Runs BOSE and every peer in turn, several times over, so that a slow spell of the machine falls on all of them.
set -euo pipefail
cd "$(dirname "$0")"

rounds=${ROUNDS:-3}
read -ra sizes <<<"${SIZES:-1000 10000}"
engines=(bose-sqlite goworkflows-sqlite dbos-sqlite bose-mysql goworkflows-mysql bose-postgres dbos-postgres)

run() {
	echo "round $round of $rounds: $*" >&2
	./run.sh "$@"
}

for ((round = 1; round <= rounds; round++)); do
	for n in "${sizes[@]}"; do
		for engine in "${engines[@]}"; do
			workloads=W1,W2,W3
			[[ $n != "${sizes[0]}" ]] || workloads+=,W4,W5 # these have no size
			run "$engine" -only "$workloads" -n "$n"
		done
	done
	run interp
	run bose-sqlite -only W4-remote,W5-long,fib,loop,map,sleepers,timers,upgrade,forks,waiters,shell
	run bose-sqlite -only forks,waiters -n 1000
done
