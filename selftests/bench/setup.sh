# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# Fetches and builds what the selected tracers need, on the host and for the guest.

BENCH=$TOP/selftests/bench
BUILD=$TOP/build/bench
KERNEL=$CACHE/kernel-arm64-6.1
PEER_PACKAGES=(linux-perf lttng-tools trace-cmd)

# Built with one job at a low priority: the rest of the set-up runs beside it.
make_lttng_modules() {
	local dir=$1 src

	unpack alone arm64 "$dir/deb" lttng-modules-dkms
	src=$(echo "$dir"/deb/usr/src/lttng-modules-*/src)
	# The timer probe does not compile against current 6.1 kernels.
	sed -i '/lttng-probe-timer\.o/d' "$src/probes/Kbuild"
	say "building LTTng's modules, once; this takes about 5 minutes"
	MAKEFLAGS='' nice make -j1 -C "$KERNEL/headers/" M="$src" ARCH=arm64 \
		CROSS_COMPILE=aarch64-linux-gnu- CC=aarch64-linux-gnu-gcc \
		CONFIG_DEBUG_INFO_BTF_MODULES= CONFIG_LTTNG=m CONFIG_LTTNG_CLOCK_PLUGIN_TEST=m \
		modules >"$dir/log" 2>&1 || die "LTTng's modules did not build; see $dir/log"
	mkdir "$dir/modules"
	find "$src" -name '*.ko' -exec cp -t "$dir/modules" {} +
	aarch64-linux-gnu-strip --strip-debug "$dir"/modules/*.ko
	rm -r "$dir/deb"
}

need_lttng_modules() { cached bench-lttng-modules "$(cat "$KERNEL/release")" make_lttng_modules; }

make_peers() { unpack closure arm64 "$1" "${PEER_PACKAGES[@]}"; }

need_peers() { cached bench-peers "${PEER_PACKAGES[*]}" make_peers; }

# lttng-sessiond loads its modules by name, and without depmod's files silently goes without them.
stage_lttng_modules() {
	local release dir

	release=$(cat "$KERNEL/release")
	dir=$1/lib/modules/$release
	mkdir -p "$dir"
	cp "$CACHE"/bench-lttng-modules/modules/*.ko \
		"$KERNEL/lib/modules/$release"/modules.{order,builtin,builtin.modinfo} "$dir"
	PATH=$PATH:/usr/sbin:/sbin depmod -b "$1" "$release"
}

build_programs() {
	MAKEFLAGS='' make -s -C "$BENCH" O="$BUILD/bin" SYSROOT="$CACHE/root-arm64" "$1" >&2 ||
		die "the benchmark's programs did not build"
}

build_empty_probe() {
	build_module arm64 6.1 "$BENCH" "$BUILD/module" M="$BUILD/module/kmod" ||
		die "the empty probe did not build"
	cp "$BUILD/module/kmod/empty_probe.ko" "$BUILD/bin/"
}

# prepare SHARE_DIR: for the tracers that "selected" accepts.
prepare() {
	local lttng_build=''

	need_guest arm64 6.1
	if selected lttng; then
		# A background job would otherwise ignore Ctrl-C.
		(trap - INT && need_lttng_modules) &
		lttng_build=$!
	fi
	build_programs common
	if selected native; then build_programs native; fi
	if selected empty; then build_empty_probe; fi
	if selected bpf; then
		need_host clang
		build_programs bpf
	fi
	if selected ktape || selected lttng; then need_host babeltrace2; fi
	if selected ktape; then
		need_host llvm perl "${TOOL_LIBRARIES[@]}"
		MAKEFLAGS='' make -s -j"$(nproc)" -C "$TOP" tools
	fi
	if selected ftrace; then need_host trace-cmd; fi
	if selected perf; then need_host linux-perf; fi
	if selected lttng || selected ftrace || selected perf; then
		need_peers
		export KTAPE_VM_LAYER=$CACHE/bench-peers
	fi

	rm -rf "$1"
	mkdir -p "$1"
	cp -r "$BUILD/bin" "$BENCH"/guest*.sh "$1"
	# In this program, an address is also an offset in the file.
	aarch64-linux-gnu-nm "$1/bin/workload" | awk '$3 == "probed" { print "0x" $1 }' >"$1/probed_offset"
	if selected lttng; then
		wait "$lttng_build"
		stage_lttng_modules "$1"
	fi
}
