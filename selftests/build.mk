# SPDX-License-Identifier: GPL-2.0-or-later
# The test programs. selftests/test builds these targets with HARNESS set to
# the directory of kselftest_harness.h.

T := $(O)/selftests
TEST_FLAGS = $(CPPFLAGS) -Iselftests -Iselftests/unit -Ikmod $(HARNESS:%=-isystem %) $(CFLAGS) \
	     -Wno-missing-prototypes -Wno-sign-compare -Wno-format-nonliteral \
	     -Wno-missing-field-initializers -pthread
TEST_HEADERS := $(wildcard $(addsuffix /*.h,include/ktape kmod kmod/* user/* selftests/*))
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all

link_test = mkdir -p $(@D) && $(CC) $(TEST_FLAGS) $(1) $(LDFLAGS) -o $@ $(filter-out %.h,$^)
tests_in = $(patsubst selftests/$(1)/%.c,$(T)/%,$(wildcard selftests/$(1)/*_test.c))

.PHONY: unit-tests guest-tests

unit-tests: $(call tests_in,unit)
$(T)/ring_test: kmod/ring/ring.c kmod/format/ctf.c
$(T)/still_ring_test: kmod/ring/ring.c kmod/format/ctf.c user/recover/salvage.c
$(T)/a64_test: $(addprefix kmod/arm64/,decode.c items.c sve_decode.c sve_items.c)
$(T)/scanner_test: user/lib/hints.c
$(T)/golden_xtrace_test: selftests/arm64/xtrace_reader.c selftests/guest/shell.c
$(T)/cli_test: user/cli/units.c user/cli/nearest.c user/lib/nearest.c
$(T)/image_xtrace_test: $(addprefix user/daemon/,capture.c cursor.c message.c stretch.c summary.c window.c) \
			$(wildcard user/daemon/image*.c user/daemon/output*.c) $(O)/libktape.a \
			selftests/unit/fake_image.c selftests/arm64/xtrace_reader.c selftests/guest/shell.c
$(T)/check_test: $(wildcard user/recover/check*.c user/read/*.c) user/daemon/window.c \
		 user/daemon/message.c selftests/unit/fake_image.c selftests/guest/shell.c
$(T)/xtrace_verify_test $(T)/xtrace_export_test $(T)/xtrace_damage_test: selftests/unit/fake_xtrace.c \
	$(patsubst %.c,$(T)/sanitized/%.o,$(wildcard user/analysis/*.c user/read/*.c user/daemon/output*.c) \
		$(addprefix user/daemon/,capture.c message.c summary.c) \
		$(addprefix user/cli/,arguments.c dump.c export.c reading.c slice.c stat.c units.c verify.c)) \
	$(O)/libktape.a
$(T)/filter_compiler_test: $(wildcard user/lib/filter_*.c) user/lib/nearest.c user/lib/words.c
# The ring's tests step through every instruction, and would step through the checks too.
$(T)/ring_test $(T)/still_ring_test: SANITIZE := -fsanitize=undefined -fsanitize-undefined-trap-on-error

$(call tests_in,unit): $(T)/%: selftests/unit/%.c $(TEST_HEADERS)
	$(call link_test,$(SANITIZE)) -lelf

# ktape recover with sanitizers, for the fuzzer, and without, for the editor of dumps.
RECOVER_PARTS := $(RECOVER_OBJECTS) \
		 $(filter-out $(addprefix $(O)/user/daemon/,drain% engine% streams%),$(DRAIN_OBJECTS)) \
		 $(addprefix $(O)/user/cli/,arguments.o recover.o recover_list.o units.o)
unit-tests: $(T)/dump_edit $(T)/recover_fuzz
$(T)/dump_edit: $(RECOVER_PARTS)
$(T)/dump_edit: SANITIZE :=
$(T)/recover_fuzz: $(RECOVER_PARTS:$(O)/%=$(T)/sanitized/%)

$(T)/dump_edit $(T)/recover_fuzz: $(T)/%: selftests/fuzz/%.c $(wildcard selftests/fuzz/core*) $(O)/libktape.a
	$(call link_test,$(SANITIZE)) $(O)/libktape.a -lkdumpfile $(LIB_LDLIBS)

$(T)/sanitized/%.o: %.c $(TEST_HEADERS)
	mkdir -p $(@D) && $(CC) $(CPPFLAGS) $(CFLAGS) -O1 $(SANITIZE) -c -o $@ $<

GUEST_PROGRAMS := $(call tests_in,guest) $(T)/workload $(T)/callee
guest-tests: $(GUEST_PROGRAMS) $(T)/example_session

$(GUEST_PROGRAMS): $(T)/%: selftests/guest/%.c selftests/guest/shell.c $(O)/libktape.a $(TEST_HEADERS)
	$(call link_test) -Wl,--as-needed $(LIB_LDLIBS)

$(T)/example_session: user/example/session.c $(O)/libktape.so $(TEST_HEADERS)
	mkdir -p $(@D) && $(CC) -Iinclude $(CFLAGS) $(LDFLAGS) -o $@ $< -L$(O) -lktape -Wl,-rpath,'$$ORIGIN/..'

# Each fragment adds the programs that its tests trace.
include selftests/guest/own_events.mk

ifneq ($(findstring aarch64,$(CC)),)
guest-tests: $(call tests_in,arm64)

$(call tests_in,arm64): $(T)/%: selftests/arm64/%.c selftests/arm64/xtrace_reader.c \
				selftests/guest/shell.c $(O)/libktape.a $(TEST_HEADERS)
	$(call link_test) -Wl,--as-needed $(LIB_LDLIBS)

include $(wildcard selftests/arm64/*.mk)
endif
