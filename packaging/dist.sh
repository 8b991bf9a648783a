#!/usr/bin/env bash
# dist.sh BIN OUT VERSION PREFIX: packs the programs in BIN as a tarball that
# runs wherever it is unpacked, and as a Debian package that installs in
# Debian's places, with links to them in PREFIX.
set -euo pipefail
umask 022
bin=$1 out=$2 version=$3 prefix=$4
here=$(dirname "$0")
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$out"

"$here/install.sh" "$bin" "$stage/bose-$version" "$prefix"
tar -C "$stage" --owner=0 --group=0 --numeric-owner --sort=name -czf "$out/bose-$version.tar.gz" "bose-$version"
echo "$out/bose-$version.tar.gz"

if ! command -v dpkg-deb >/dev/null; then
	echo "dist.sh: the Debian package needs dpkg-deb: install the package dpkg" >&2
	exit 1
fi
root=$stage/deb
parts=$stage/parts
"$here/install.sh" "$bin" "$parts" /usr/lib/bose
mkdir -p "$root"/{DEBIAN,etc/bose,usr/{bin,lib/bose,share/{bose,doc/bose,man/man1,bash-completion/completions}}}
mv "$parts/bin" "$root/usr/lib/bose"
mv "$parts"/env/{db.ini,calendars} "$root/etc/bose"
mv "$parts"/{scripts,env/create_tbl.sql,env/prometheus-rules.yml} "$root/etc/bose/calendars"/*.sample "$root/usr/share/bose"
mv "$parts"/{README.md,CHANGELOG.md,CONTRIBUTING.md,docs} "$root/usr/share/doc/bose"
mv "$parts/LICENSE" "$root/usr/share/doc/bose/copyright"
gzip -9n <"$here/../CHANGELOG.md" >"$root/usr/share/doc/bose/changelog.gz"
# The service's user may write its data, but not the folder of its programs.
sed -i -e '/^# With nothing set here/d' \
	-e 's|^# path = .*|path = /var/lib/bose/bose.db|' \
	-e 's|^# snapshot_dir = .*|snapshot_dir = /var/lib/bose/snapshots|' "$root/etc/bose/db.ini"
# The service finds its home as the commands do, so that both read paths alike.
sed -i -e '/^# Copy to/d' -e '/^Environment=BOSE_HOME/d' "$parts/env/bose-dispatcher.service"
sed -i 's|Copy to /etc/cron.d/bose. ||' "$parts/env/bose.cron"
install -D -m 644 "$parts/env/bose-dispatcher.service" "$root/usr/lib/systemd/system/bose-dispatcher.service"
install -D -m 644 "$parts/env/bose.cron" "$root/etc/cron.d/bose"

# link TARGET NAME makes a relative link, which also works where the package is only unpacked.
link() { ln -sr "$root$1" "$root$2"; }
link /usr/lib/bose/bin/bose /usr/bin/bose
link /etc/bose /usr/lib/bose/env
link "$prefix" /usr/lib/bose/home
link /usr/share/bose/create_tbl.sql /etc/bose/create_tbl.sql
link /usr/share/bose/scripts /usr/share/doc/bose/scripts

go run -C "$here" ./man "$root/usr/share/man/man1" "$version"
gzip -9n "$root"/usr/share/man/man1/*
"$bin/bose" completion bash >"$root/usr/share/bash-completion/completions/bose"

arch=$(dpkg --print-architecture)
libc=$(getconf GNU_LIBC_VERSION)
size=$(du -sk "$root" | cut -f1)
for file in "$here"/deb/*; do
	sed -e "s|@PREFIX@|$prefix|g; s|@VERSION@|$version|; s|@ARCH@|$arch|; s|@LIBC@|${libc#glibc }|; s|@SIZE@|$size|" \
		"$file" >"$root/DEBIAN/${file##*/}"
done
chmod 755 "$root"/DEBIAN/{preinst,postinst,prerm,postrm}
dpkg-deb --root-owner-group -Zgzip --build "$root" "$out/bose_${version}_$arch.deb" >/dev/null
echo "$out/bose_${version}_$arch.deb"
