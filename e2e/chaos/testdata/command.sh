#!/bin/sh
# The workload's external program: command.sh PROCESS SUBPROCESS MARK HOW
echo "$1 $3 $BOSE_IDEMPOTENCY_KEY" >>launches
case $4 in
run) # the first try fails
	[ -e "tried/$3" ] || { : >"tried/$3"; exit 1; }
	echo "$3"
	;;
answer) # as a careful program would, it tries again while the database is away
	until bose continue "$1" "$2" '' "$3" --key "launch-$$"; do
		[ -d "$BOSE_HOME" ] || exit
		sleep 0.5
	done
	;;
esac
