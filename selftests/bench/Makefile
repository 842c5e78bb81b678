# SPDX-License-Identifier: GPL-2.0-or-later
#
# The programs that selftests/bench/run takes into its guest. It sets O and SYSROOT.

CC := aarch64-linux-gnu-gcc
WARNINGS := -Wall -Wextra -Werror
CFLAGS := -O2 -D_GNU_SOURCE $(WARNINGS)

TOP := ../..

.PHONY: common bpf native
common: $(O)/meter $(O)/workload $(O)/ftrace_drain $(O)/integers $(O)/ptrace_step $(O)/every_cpu
native: $(O)/../ring
bpf: $(O)/bpf_record $(O)/probes.bpf.o

$(O)/bpf_record: LDLIBS := -lbpf
# Stepping the dynamic linker would take most of the time.
$(O)/integers: LDLIBS := -static

# The only one for the host.
$(O)/../ring: ring.c $(wildcard $(TOP)/kmod/ring/ring.[ch] $(TOP)/kmod/format/ctf.[ch]) | $(O)
	cc $(CFLAGS) -Wno-unused-parameter -I$(TOP)/include -I$(TOP)/kmod -I$(TOP)/user/port -pthread \
		-o $@ $(filter %.c,$^)

$(O)/%: %.c Makefile | $(O)
	$(CC) --sysroot=$(SYSROOT) $(CFLAGS) -o $@ $< $(LDLIBS)

# libbpf's BPF_PROG() leaves a parameter unused.
$(O)/%.bpf.o: %.bpf.c Makefile | $(O)
	clang -target bpf -O2 -g $(WARNINGS) -Wno-unused-parameter -nostdlibinc \
		-isystem $(SYSROOT)/usr/include -isystem $(SYSROOT)/usr/include/aarch64-linux-gnu \
		-c -o $@ $<

$(O):
	mkdir -p $@
