# SPDX-License-Identifier: GPL-2.0-or-later
#
# The programs that selftests/bench/run takes into its guest. It sets O and SYSROOT.

CC := aarch64-linux-gnu-gcc
WARNINGS := -Wall -Wextra -Werror
CFLAGS := -O2 -D_GNU_SOURCE $(WARNINGS)

.PHONY: common bpf
common: $(O)/meter $(O)/workload $(O)/ftrace_drain
bpf: $(O)/bpf_record $(O)/probes.bpf.o

$(O)/bpf_record: LDLIBS := -lbpf

$(O)/%: %.c Makefile | $(O)
	$(CC) --sysroot=$(SYSROOT) $(CFLAGS) -o $@ $< $(LDLIBS)

# libbpf's BPF_PROG() leaves a parameter unused.
$(O)/%.bpf.o: %.bpf.c Makefile | $(O)
	clang -target bpf -O2 -g $(WARNINGS) -Wno-unused-parameter -nostdlibinc \
		-isystem $(SYSROOT)/usr/include -isystem $(SYSROOT)/usr/include/aarch64-linux-gnu \
		-c -o $@ $<

$(O):
	mkdir -p $@
