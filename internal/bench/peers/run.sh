#!/usr/bin/env bash
# Runs one engine's benchmarks: JSON lines on stdout, and nothing written beside this file.
# The bose targets need `make build` first. Servers come from conda-forge, and listen on private sockets.
set -euo pipefail
cd "$(dirname "$0")"

targets=(bose-sqlite bose-mysql bose-postgres goworkflows-sqlite goworkflows-mysql dbos-postgres dbos-sqlite temporal-postgres
	bose-orders-sqlite bose-orders-postgres interp limit)
target=${1:-all}
if [[ " ${targets[*]} all " != *" $target "* ]]; then
	echo "usage: $0 [$(IFS='|' && echo "${targets[*]}")|all] [-only W1,W2] [-n N] [-rate N]" >&2
	exit 2
fi
[[ $target == all ]] || targets=("$target")
flags=("${@:2}")

die() { echo "run.sh: $*" >&2 && exit 1; }

tmp=$(mktemp -d)
server='' client=''
stop() { # signal pid
	[[ -z $2 ]] || { kill "-$1" "$2" && wait "$2"; } 2>/dev/null || true
}
stop_server() { # PostgreSQL's fast shutdown is INT; MySQL's is TERM
	[[ -z $server ]] || stop "$server_signal" "$server"
	server=''
}
trap 'stop TERM "$client"; stop_server; rm -rf "$tmp"' EXIT
trap 'exit 130' INT TERM

cache=${PEERS_CACHE:-$(dirname "$tmp")/bose-peers-$UID}
[[ -d $cache ]] || mkdir -m 755 "$cache"
[[ -O $cache ]] || die "$cache belongs to another user: set PEERS_CACHE"

measure() { # program and arguments
	TMPDIR=$tmp "$@" &
	client=$!
	wait "$client"
	client=''
}

run() { # command [flags]
	go build -buildvcs=false -mod=readonly -o "$cache/bin/$1" "./cmd/$1"
	measure "$cache/bin/$1" "${@:2}" "${flags[@]}"
}

run_bose() { measure ../../../bin/bose bench "$@" "${flags[@]/#-only/--only}"; }

run_orders() {
	go -C ../orderworker build -buildvcs=false -o "$cache/bin/orderworker"
	run bose -program ../../../bin/bose -worker "$cache/bin/orderworker" "$@"
}

need() { # conda-forge package, version, program; sets bin and a new, private dir
	bin=$cache/$1-$2/bin
	dir=$(mktemp -d -p "$tmp")
	[[ ! -x $bin/$3 ]] || return 0
	command -v micromamba >/dev/null || die "micromamba is needed to install $1"
	(umask 022 && micromamba create -q -y -p "$cache/$1-$2" -c conda-forge "$1=$2" >&2)
}

await() { # text that the server logs when ready
	for _ in {1..600}; do
		! grep -q "$1" "$dir/log" || return 0
		kill -0 "$server" 2>/dev/null || break
		sleep 0.1
	done
	die "the server did not start: $(cat "$dir/log")"
}

start_mysql() {
	need mysql-server 9.6 mysqld
	local mysqld=("$bin/mysqld" --no-defaults --user="$(id -un)" --datadir="$dir/data")
	"${mysqld[@]}" --initialize-insecure &>"$dir/log" || die "$(cat "$dir/log")"
	"${mysqld[@]}" --skip-networking --mysqlx=OFF --socket="$dir/sock" --skip-log-bin --performance-schema=OFF \
		--innodb-flush-log-at-trx-commit=1 --innodb-buffer-pool-size=1G --innodb-redo-log-capacity=1G &>>"$dir/log" &
	server=$! server_signal=TERM dsn="root@unix($dir/sock)/"
	await 'ready for connections'
}

start_postgres() {
	need postgresql 18 postgres
	local as=(env -C "$dir")
	if ((UID == 0)); then # PostgreSQL does not run as root
		chmod 711 "$tmp" && chown nobody "$dir"
		as+=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)
	fi
	"${as[@]}" "$bin/initdb" -D data -U postgres -A trust -E UTF8 --locale=C &>"$dir/log" || die "$(cat "$dir/log")"
	"${as[@]}" "$bin/postgres" -D data -k "$dir" -p 5432 -c listen_addresses= -c fsync=on -c synchronous_commit=on \
		-c shared_buffers=1GB &>>"$dir/log" &
	server=$! server_signal=INT dsn="host=$dir port=5432 user=postgres dbname=postgres"
	await 'ready to accept connections'
}

for target in "${targets[@]}"; do
	case $target in
	bose-sqlite) run_bose ;;
	bose-mysql) start_mysql; run_bose --db "mysql://root@/bose?socket=$dir/sock" ;;
	bose-postgres) start_postgres; run_bose --db "postgres://postgres@/postgres?socket=$dir/.s.PGSQL.5432" ;;
	goworkflows-sqlite) run goworkflows ;;
	goworkflows-mysql) start_mysql; run goworkflows -mysql "$dsn" ;;
	dbos-postgres) start_postgres; run dbos -postgres "$dsn" ;;
	dbos-sqlite) run dbos ;;
	temporal-postgres) start_postgres; run temporal -postgres "$dsn" ;;
	bose-orders-sqlite) run_orders ;;
	bose-orders-postgres) start_postgres; run_orders -postgres "$dsn" ;;
	interp) run interp ;;
	limit) run limit -program ../../../bin/bose; start_mysql; run limit -program ../../../bin/bose -mysql "$dsn" ;;
	esac
	stop_server
done
