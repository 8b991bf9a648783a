#!/usr/bin/env bash
# install.sh BIN TARGET PREFIX: lays out an installation in TARGET, from the
# programs in BIN and this source tree. PREFIX is where it will run from.
set -euo pipefail
umask 022
bin=$(realpath "$1") target=$(realpath -m "$2") prefix=$3
cd "$(dirname "$0")/.."
shopt -s nullglob

mkdir -p "$target"/{bin,env/calendars}
for program in "$bin"/*; do
	if [[ -L $program ]]; then
		ln -sfn "$(readlink "$program")" "$target/bin/${program##*/}"
	else
		install -m 755 "$program" "$target/bin"
	fi
done

if [[ -e $target/env/db.ini || -L $target/env/db.ini ]]; then
	echo "kept $target/env/db.ini"
else
	install -m 644 env/db.ini "$target/env"
fi
for file in env/*.sql env/*.service env/*.cron env/*.yml; do
	text=$(<"$file")
	printf '%s\n' "${text//\/usr\/local\/bose/"$prefix"}" >"$target/$file"
done
# These calendars are built in. A copy under the real name would go on hiding
# them after an upgrade had brought new holidays.
for file in env/calendars/*.cnf; do
	install -m 644 "$file" "$target/$file.sample"
done

for tree in LICENSE* README* CHANGELOG* CONTRIBUTING* doc[s] script[s]; do
	find "$tree" -type f ! -name '*.go' -print0 | while IFS= read -r -d '' file; do
		mode=644
		[[ ! -x $file ]] || mode=755
		install -D -m "$mode" "$file" "$target/$file"
	done
done
