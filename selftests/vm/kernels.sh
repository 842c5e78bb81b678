# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# The guests' kernels, for lib.sh. Each one's directory has "vmlinuz", "headers",
# "release" and lib/modules.

# is_guest ARCH SERIES
is_guest() {
	[[ $1-$2 =~ ^((arm64|x86_64)-(6\.(1|12)(-rt)?|newest)|arm64-(6\.12-16k|debug|lean))$ ]]
}

# finish_packaged DIR RELEASE
finish_packaged() {
	echo "$2" >"$1/release"
	[ -d "$1/lib/modules" ] || ln -s usr/lib "$1/lib"
	if [ -e "$1/boot/vmlinuz-$2" ]; then
		ln -s "boot/vmlinuz-$2" "$1/vmlinuz"
	else
		ln -s "lib/modules/$2/vmlinuz" "$1/vmlinuz"
	fi
	ln -s "usr/src/linux-headers-$2" "$1/headers"
	sed -i "s|\([ =]\)/usr/src/|\1$1/usr/src/|" "$1/headers/Makefile"
	PATH=$PATH:/usr/sbin:/sbin depmod -b "$1" "$2"
}

# unpack_headers DIR DEBIAN_ARCH RELEASE
unpack_headers() {
	local common kbuild

	common=$(dependency "$2" "linux-headers-$3" '-common(-rt)?$')
	kbuild=$(dependency "$2" "linux-headers-$3" '^linux-kbuild-')
	unpack alone "$2" "$1" "linux-headers-$3" "$common"
	unpack alone "$(dpkg --print-architecture)" "$1" "$kbuild"
}

make_stable() {
	local dir=$1 arch meta image

	arch=$(debian_arch "$2")
	# Debian 12's own series has no number in its name.
	meta=linux-image-${3%-16k}-$arch
	[[ $3 != *-16k ]] || meta+=-16k
	image=$(dependency "$arch" "${meta/-6.1-/-}" '^linux-image-')
	unpack alone "$arch" "$dir" "$image"
	unpack_headers "$dir" "$arch" "${image#linux-image-}"
	finish_packaged "$dir" "${image#linux-image-}"
}

# Unstable's headers need unstable's compiler, and that its C library: "toolchain" is a /usr for them.
# shellcheck disable=SC2034 # lib.sh reads SUITE
make_newest() {
	local dir=$1 SUITE=sid arch release compiler

	arch=$(debian_arch "$2")
	release=$(dependency "$arch" "linux-image-$arch" '^linux-image-')
	release=${release#linux-image-}
	unpack alone "$arch" "$dir" linux-{binary,modules,base}-"$release"
	unpack_headers "$dir" "$arch" "$release"
	compiler=$(dependency "$arch" "linux-headers-$release" '^<?gcc-[0-9]+' | grep -o 'gcc-[0-9]*')
	unpack closure "$(dpkg --print-architecture)" "$dir/toolchain" "$compiler-$(triplet "$2" | tr _ -)" \
		make bash dash coreutils diffutils findutils grep sed mawk libelf1t64 libdw1t64
	ln -s "$(triplet "$2")-$compiler" "$dir/toolchain/usr/bin/$(triplet "$2")-gcc"
	ln -s mawk "$dir/toolchain/usr/bin/awk"
	finish_packaged "$dir" "$release"
}

make_source() {
	unpack alone "$(dpkg --print-architecture)" "$1/deb" linux-source-6.12
	tar -xf "$1"/deb/usr/src/linux-source-6.12.tar.xz -C "$1" --strip-components=1
	rm -r "$1/deb"
}

configuration() { cat "$TOP"/selftests/vm/config/{base,"$1"} | grep -E '^(# )?CONFIG_'; }

make_configured() {
	local dir=$1 build line

	need_host flex bison bc libssl-dev libelf-dev
	cached kernel-source 1 make_source
	say "building the $3 kernel for $2, which takes up to half an hour on two cores"
	build=(env MAKEFLAGS= make -s -j"$(nproc)" -C "$CACHE/kernel-source" O="$dir/headers"
		ARCH="$2" CROSS_COMPILE="$(triplet "$2")-")
	configuration "$3" >"$dir/wanted"
	"${build[@]}" KCONFIG_ALLCONFIG="$dir/wanted" allnoconfig >&2
	while read -r line; do
		case $line in
		'#'*) ! grep -q "^$(cut -d' ' -f2 <<<"$line")=" "$dir/headers/.config" ;;
		*) grep -qx "$line" "$dir/headers/.config" ;;
		esac || die "the $3 kernel's configuration did not take '$line'"
	done <"$dir/wanted"

	"${build[@]}" >&2
	PATH=$PATH:/usr/sbin:/sbin "${build[@]}" INSTALL_MOD_PATH="$dir" modules_install >&2
	ln -s "headers/$("${build[@]}" image_name)" "$dir/vmlinuz"
	cp "$dir/headers/include/config/kernel.release" "$dir/release"
}

# need_kernel ARCH SERIES
need_kernel() {
	case $2 in
	newest) cached "kernel-$1-$2" 1 make_newest "$1" ;;
	debug | lean) cached "kernel-$1-$2" "$(configuration "$2" | cksum)" make_configured "$1" "$2" ;;
	*) cached "kernel-$1-$2" 1 make_stable "$1" "$2" ;;
	esac
}

# kbuild ARCH SERIES MAKE_ARG...: the kernel's own make.
kbuild() {
	local kernel=$CACHE/kernel-$1-$2 enter=()

	# shellcheck disable=SC2016 # for the inner shell
	[ ! -d "$kernel/toolchain" ] ||
		enter=(unshare -rm sh -c 'mount --bind "$0" /usr && PATH=/usr/bin exec "$@"' "$kernel/toolchain/usr")
	MAKEFLAGS='' "${enter[@]}" make -s -j"$(nproc)" -C "$kernel/headers/" ARCH="${1/x86_64/x86}" \
		CROSS_COMPILE="$(triplet "$1")-" CC="$(triplet "$1")-gcc" "${@:3}"
}
