#!/usr/bin/env bash
# Runs order.spl in a store of its own, and kills the dispatcher midway.
# Usage: demo.sh [FOLDER OF THE PROGRAMS [PICTURE]]
set -euo pipefail
cd "$(dirname "$0")/.."
bin=$(cd "${1:-bin}" && pwd)
picture=${2:-bin/order.png}

BOSE_HOME=$(mktemp -d)
export BOSE_HOME PATH="$bin:$PWD/scripts:$PATH"
unset BOSE_DB
dispatcher=''

clean_up() {
	if [[ -n $dispatcher ]]; then
		kill "$dispatcher" 2>/dev/null || true
		wait "$dispatcher" 2>/dev/null || true
	fi
	rm -rf "$BOSE_HOME"
}
trap clean_up EXIT
trap 'exit 130' INT TERM

say() { printf '\n== %s\n' "$*"; }

show() {
	local word line=''
	for word; do
		[[ $word =~ ^[[:alnum:]_./:-]+$ ]] && line+=" $word" || line+=" '$word'"
	done
	echo "\$$line"
	"$@"
}

await() {
	for _ in {1..300}; do
		! "$@" || return 0
		sleep 0.1
	done
	echo "demo: gave up waiting for: $*" >&2
	cat "$BOSE_HOME/dispatcher.log" >&2
	exit 1
}

start_dispatcher() {
	echo '$ bose dispatcher --lease 2s &'
	bose dispatcher --lease 2s >/dev/null 2>>"$BOSE_HOME/dispatcher.log" &
	dispatcher=$!
}

say "Register the flow, and start an order under the lock of its item."
show bose compile scripts/order.spl
show bose start order.spl odr_1 stock:tea --data '{"item": "tea", "quantity": 3, "price": 1400}'

say "A dispatcher runs it. It forks: one half calls the payment program, the other sleeps on a timer."
start_dispatcher
await test -s "$BOSE_HOME/charges.txt"
show bose ps
show bose locks

say "Now the dispatcher dies, with the payment under way. The order is only a row in SQLite."
echo "\$ kill -KILL $dispatcher"
{ kill -KILL "$dispatcher" && wait "$dispatcher"; } 2>/dev/null || true
dispatcher=''
sleep 2.5

say "The payment program has answered meanwhile. Another dispatcher carries on from the snapshot."
start_dispatcher
show bose wait odr_1 --timeout 60s
show bose log odr_1

charges=$(wc -l <"$BOSE_HOME/charges.txt")
shipments=$(bose log odr_1 | grep -c '^shipped$' || true)
say "Charged $((charges)) time, shipped $shipments time."
((charges == 1 && shipments == 1)) || { echo "demo: each should have happened once" >&2 && exit 1; }

say "The order's trace, as a picture:"
show bose trace odr_1 -o "$picture"
