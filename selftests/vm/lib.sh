# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# Fetches what the guests are made of. Everything comes from the host's Debian
# mirror and is unpacked into $CACHE; only need_host changes the host itself.

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
CACHE=${KTAPE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/ktape}

TOOL_LIBRARIES=(libc6-dev liburing-dev libelf-dev libbpf-dev libkdumpfile-dev libzstd-dev libxxhash-dev)
GUEST_PACKAGES=(busybox-static "${TOOL_LIBRARIES[@]}" babeltrace2 gzip sqlite3 libdw1 libxenmisc4.17
	liburcu8 libxml2)
# Their libraries are above. Their other dependencies would bring in Perl and dpkg.
GUEST_PROGRAMS=(kexec-tools makedumpfile lttng-tools liblttng-ctl0)
BOOT_MODULES=(virtio_pci virtio_console 9pnet_virtio 9p overlay)

# shellcheck source=selftests/vm/kernels.sh
. "$TOP/selftests/vm/kernels.sh"

say() { printf 'ktape: %s\n' "$*" >&2; }
die() {
	say "$@"
	exit 125
}

debian_arch() { if [ "$1" = x86_64 ]; then echo amd64; else echo "$1"; fi; }
triplet() { if [ "$1" = arm64 ]; then echo aarch64-linux-gnu; else echo "$1-linux-gnu"; fi; }

# locked NAME COMMAND...: one COMMAND at a time among all users of the cache.
locked() {
	mkdir -p "$CACHE/lock"
	(
		flock 9
		"${@:2}"
	) 9>"$CACHE/lock/$1"
}

install_missing() {
	local package missing=() sudo=()

	command -v dpkg-query >/dev/null ||
		die "the set-up needs Debian 12; elsewhere, run it in a Debian 12 container"
	for package; do
		[ "$(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
			missing+=("$package")
	done
	[ ${#missing[@]} -gt 0 ] || return 0

	say "installing on this machine: ${missing[*]}"
	[ "$(id -u)" = 0 ] || sudo=(sudo)
	"${sudo[@]}" apt-get -qq update >&2 || say "some package lists are out of date"
	"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
		apt-get -qq install --no-install-recommends "${missing[@]}" >"$CACHE/install.log" ||
		die "could not install them; as root, run: apt-get install ${missing[*]}"
}

# need_host PACKAGE...
need_host() { locked host install_missing "$@"; }

# The host's own mirror, which has the other suites too.
mirror() {
	# shellcheck disable=SC2016 # apt's own variable
	apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Release: bookworm' | sed -n 1p | grep . ||
		die "apt's sources have no bookworm; add it, and run apt-get update"
}

# The functions below use the host's sources, or the suite that their caller names in SUITE.
apt_state() { echo "$CACHE/apt/${SUITE:+$SUITE-}$1"; }

# private_apt DEBIAN_ARCH TOOL ARG...: apt with its own state.
private_apt() {
	local state sources=()

	state=$(apt_state "$1")
	mkdir -p "$state/lists/partial" "$state/archives/partial"
	touch "$state/status"
	if [ -n "${SUITE:-}" ]; then
		[ -s "$state/sources.list" ] || echo "deb $(mirror) $SUITE main" >"$state/sources.list"
		sources=(-o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=-)
	fi
	"$2" -o "APT::Architecture=$1" -o "APT::Architectures=$1" \
		-o "Dir::State::lists=$state/lists" -o "Dir::State::status=$state/status" \
		-o "Dir::Cache=$state" -o "APT::Sandbox::User=$(id -un)" \
		-o Debug::NoLocking=1 "${sources[@]}" "${@:3}"
}

# Old lists name versions that have left the mirror, so they last an hour.
refresh_lists() {
	local stamp

	stamp=$(apt_state "$1")/fresh
	[ -z "$(find "$stamp" -mmin -60 2>/dev/null)" ] || return 0
	private_apt "$1" apt-get -qq update >&2 || say "some $1 package lists are out of date"
	touch "$stamp"
}

# dependency DEBIAN_ARCH PACKAGE REGEX: the first dependency that matches.
dependency() {
	locked apt refresh_lists "$1"
	private_apt "$1" apt-cache depends "$2" |
		awk -v want="$3" '$1 ~ /Depends:/ && $2 ~ want && !n++ { print $2 } END { exit !n }' ||
		die "no $1 package $2; are bookworm and bookworm-security in apt's sources?"
}

unpack_locked() {
	local mode=$1 arch=$2 dest=$3 archives deb

	archives=$(apt_state "$arch")/archives
	shift 3
	refresh_lists "$arch"
	say "unpacking for $arch into $dest: $*"
	rm -f "$archives"/*.deb
	if [ "$mode" = closure ]; then
		private_apt "$arch" apt-get -qq install --download-only --no-install-recommends "$@"
	else
		(cd "$archives" && private_apt "$arch" apt-get -qq download "$@")
	fi >&2 || die "could not download $*"
	mkdir -p "$dest"
	for deb in "$archives"/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C "$dest"
		rm "$deb"
	done
}

# unpack alone|closure DEBIAN_ARCH DIR PACKAGE...: without or with dependencies.
unpack() { locked apt unpack_locked "$@"; }

fill_cache() {
	local dir=$1 key=$2

	[ "$(cat "$dir/.complete" 2>/dev/null)" != "$key" ] || return 0
	rm -rf "$dir"
	mkdir -p "$dir"
	"$3" "$dir" "${@:4}"
	echo "$key" >"$dir/.complete"
}

# cached NAME KEY FUNCTION ARG...: fills $CACHE/NAME by FUNCTION DIR ARG...,
# unless that has succeeded with the same KEY.
cached() { locked "$1" fill_cache "$CACHE/$1" "${@:2}"; }

make_root() {
	local dir=$1 link

	unpack closure "$(debian_arch "$2")" "$dir" "${GUEST_PACKAGES[@]}"
	unpack alone "$(debian_arch "$2")" "$dir" "${GUEST_PROGRAMS[@]}"
	# The compiler uses this tree too, and must not follow links out of it.
	find "$dir" -type l -lname '/*' | while read -r link; do
		ln -sfnr "$dir$(readlink "$link")" "$link"
	done
}

# For ktape dump. LLVM knows more instructions, but is large, and only arm64 records any.
add_disassembler() {
	local dir=$CACHE/root-$1 packages=(libcapstone4)

	[ "$1" != arm64 ] || packages=(libllvm15 libbsd0 libedit2 libz3-4)
	[ "$(cat "$dir/.disassembler" 2>/dev/null)" != "${packages[*]}" ] || return 0
	unpack alone "$(debian_arch "$1")" "$dir" "${packages[@]}"
	echo "${packages[*]}" >"$dir/.disassembler"
}

make_initrd() {
	local dir=$1 kernel=$CACHE/kernel-$2-$3 n=10 module name

	mkdir -p "$dir/tree/bin" "$dir/tree/modules"
	cp "$CACHE/root-$2/bin/busybox" "$dir/tree/bin/"
	cp "$TOP/selftests/vm/init" "$dir/tree/"
	PATH=$PATH:/usr/sbin:/sbin modprobe -C /dev/null -d "$kernel" -S "$(cat "$kernel/release")" \
		--show-depends -a "${BOOT_MODULES[@]}" |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r module; do
		name=$(basename "${module%.xz}")
		n=$((n + 1))
		xz -dcf "$module" >"$dir/tree/modules/$n-$name"
	done
	(cd "$dir/tree" && find . | cpio -o -H newc -R 0:0 --quiet) >"$dir/initrd"
}

# need_guest ARCH SERIES: the emulator, the compiler, the kernel and the root.
need_guest() {
	local qemu=qemu-system-x86 cross=()

	[ "$1" = x86_64 ] || qemu='qemu-system-arm'
	[ "$(debian_arch "$1")" = "$(dpkg --print-architecture)" ] ||
		cross=("gcc-$(triplet "$1" | tr _ -)")
	need_host make gcc libc6-dev libelf1 cpio kmod xz-utils "$qemu" "${cross[@]}"
	cached "root-$1" "${GUEST_PACKAGES[*]} ${GUEST_PROGRAMS[*]}" make_root "$1"
	locked "root-$1" add_disassembler "$1"
	need_kernel "$1" "$2"
	# Keyed by name, so that checkouts with different init scripts can share the cache.
	INITRD=initrd-$1-$2-$(cat "$TOP/selftests/vm/init" "$CACHE/kernel-$1-$2/release" \
		<(echo "${BOOT_MODULES[*]}") | cksum | cut -d' ' -f1)
	cached "$INITRD" 1 make_initrd "$1" "$2"
	INITRD=$CACHE/$INITRD/initrd
}

make_kernel_tools() {
	local dir=$1

	unpack alone "$(dpkg --print-architecture)" "$dir/deb" linux-source-6.12
	tar -xf "$dir"/deb/usr/src/linux-source-6.12.tar.xz -C "$dir" --strip-components=1 \
		--wildcards '*/tools/testing/selftests/kselftest*.h' '*/scripts/checkpatch.pl' \
		'*/scripts/spelling.txt' '*/scripts/const_structs.checkpatch' '*/scripts/kernel-doc'
	rm -r "$dir/deb"
}

# kselftest's harness, checkpatch and kernel-doc.
need_kernel_tools() {
	need_host xz-utils
	cached kernel-tools 1 make_kernel_tools
}

# From the backports of the host's own mirror, with a list of sources that only this apt reads.
make_new_qemu() {
	local dir=$1 mirror deb apt

	mirror=$(mirror)
	mkdir -p "$dir"/apt/{lists,archives}/partial "$dir/include"
	printf '%s %s bookworm-backports main\n' deb "$mirror" deb-src "$mirror" >"$dir/apt/sources.list"
	apt=(apt-get -qq -o "Dir::Etc::SourceList=$dir/apt/sources.list" -o Dir::Etc::SourceParts=-
		-o "Dir::State::lists=$dir/apt/lists" -o "Dir::Cache=$dir/apt" -o "APT::Sandbox::User=$(id -un)"
		-o Debug::NoLocking=1)
	say "unpacking QEMU from bookworm-backports into $dir"
	(cd "$dir/apt" && "${apt[@]}" update &&
		"${apt[@]}" download qemu-system-{arm,common,data}/bookworm-backports &&
		"${apt[@]}" source --download-only --tar-only qemu/bookworm-backports) >&2 ||
		die "could not download QEMU from bookworm-backports"
	for deb in "$dir"/apt/*.deb; do dpkg-deb -x "$deb" "$dir"; done
	tar -xf "$dir"/apt/qemu_*.orig.tar.* -C "$dir/include" --strip-components=3 --occurrence \
		--wildcards '*/include/qemu/qemu-plugin.h'
	rm -r "$dir/apt"
}

# Sets NEW_QEMU, which has usr/bin and the plugins' header. The old one brings the libraries.
need_new_qemu() {
	need_host qemu-system-arm xz-utils libglib2.0-dev pkgconf
	cached new-qemu 1 make_new_qemu
	NEW_QEMU=$CACHE/new-qemu
}

# build_plugin [MAKE_ARG...]: build/ktape-xtrace.so, for that QEMU.
build_plugin() {
	need_new_qemu
	need_host make gcc "${TOOL_LIBRARIES[@]}"
	MAKEFLAGS='' make -s -j"$(nproc)" -C "$TOP" QEMU_INCLUDE="$NEW_QEMU/include" "$@" plugin >&2 ||
		die "the plugin did not build"
}

# build_module ARCH SERIES SOURCE_DIR BUILD_DIR [MAKE_ARG...]: Kbuild writes
# beside the sources, so each kernel gets a tree of links to them.
build_module() {
	local entry

	mkdir -p "$4"
	find "$4" -xtype l -delete
	for entry in Kbuild kmod include selftests/kmod selftests/bench/kmod; do
		[ ! -e "$3/$entry" ] || (cd "$3" && find "$entry" -type f ! -name '.*' \
			\( -name '*.[chS]' -o -name '*.sh' -o -name Kbuild \) ! -name '*.mod.c' \
			! -path '*/generated/*' -printf '%h\t%p\n')
	done | while IFS=$'\t' read -r dir file; do
		[ -L "$4/$file" ] || { mkdir -p "$4/$dir" && ln -s "$3/$file" "$4/$file"; }
	done
	kbuild "$1" "$2" M="$4" CONFIG_DEBUG_INFO_BTF_MODULES= KTAPE_SELFTESTS=y "${@:5}" modules >&2
}

# build_guest ARCH SERIES [MAKE_ARG...]: the modules and the programs, under build/guest.
build_guest() {
	build_module "$1" "$2" "$TOP" "$TOP/build/guest/$1/module-$2" W=1 || die "the module did not build"
	MAKEFLAGS='' make -s -j"$(nproc)" -C "$TOP" O="build/guest/$1" CC="$(triplet "$1")-gcc" \
		AR="$(triplet "$1")-ar" SYSROOT="$CACHE/root-$1" tools "${@:3}" >&2 ||
		die "the tools did not build"
}
