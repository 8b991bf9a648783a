#!/usr/bin/env bash
# dist.sh BIN OUT VERSION PREFIX: packs the programs in BIN as a tarball that
# runs wherever it is unpacked, and as a Debian package that installs in PREFIX.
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
home=$root$prefix
"$here/install.sh" "$bin" "$home" "$prefix"
# The service's user may write its data, but not the folder of its programs.
sed -i -e '/^# With nothing set here/d' \
	-e 's|^# path = .*|path = /var/lib/bose/bose.db|' \
	-e 's|^# snapshot_dir = .*|snapshot_dir = /var/lib/bose/snapshots|' "$home/env/db.ini"
install -D -m 644 "$home/env/bose-dispatcher.service" "$root/lib/systemd/system/bose-dispatcher.service"
install -D -m 644 "$home/env/bose.cron" "$root/etc/cron.d/bose"
install -D -m 644 "$home/LICENSE" "$root/usr/share/doc/bose/copyright"
mkdir -p "$root"/{DEBIAN,usr/bin,usr/share/bash-completion/completions}
ln -s "$prefix/bin/bose" "$root/usr/bin/bose"
"$bin/bose" completion bash >"$root/usr/share/bash-completion/completions/bose"

arch=$(dpkg --print-architecture)
libc=$(getconf GNU_LIBC_VERSION)
size=$(du -sk "$root" | cut -f1)
for file in "$here"/deb/*; do
	sed -e "s|@PREFIX@|$prefix|g; s|@VERSION@|$version|; s|@ARCH@|$arch|; s|@LIBC@|${libc#glibc }|; s|@SIZE@|$size|" \
		"$file" >"$root/DEBIAN/${file##*/}"
done
chmod 755 "$root"/DEBIAN/{postinst,prerm,postrm}
dpkg-deb --root-owner-group -Zgzip --build "$root" "$out/bose_${version}_$arch.deb" >/dev/null
echo "$out/bose_${version}_$arch.deb"
