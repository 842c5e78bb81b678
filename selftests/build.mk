# SPDX-License-Identifier: GPL-2.0-or-later
# The test programs. selftests/test builds these targets with HARNESS set to
# the directory of kselftest_harness.h.

T := $(O)/selftests
TEST_FLAGS = $(CPPFLAGS) -Iselftests -Iuser/port -Ikmod $(HARNESS:%=-isystem %) $(CFLAGS) \
	     -Wno-missing-prototypes -Wno-sign-compare -Wno-format-nonliteral \
	     -Wno-missing-field-initializers -pthread
TEST_HEADERS := $(wildcard $(addsuffix /*.h,include/ktape kmod kmod/* user/* selftests/*))
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all

link_test = mkdir -p $(@D) && $(CC) $(TEST_FLAGS) $(1) $(LDFLAGS) -o $@ $(filter-out %.h %.a,$^) \
	    $(filter $(WRITERS),$^) $(filter %/libktape.a,$^) -Wl,--as-needed $(STORE_LDLIBS)
tests_in = $(patsubst selftests/$(1)/%.c,$(T)/%,$(wildcard selftests/$(1)/*_test.c))

.PHONY: unit-tests guest-tests

unit-tests: $(call tests_in,unit)
$(T)/ring_test $(T)/race_test: kmod/ring/ring.c kmod/format/ctf.c
$(T)/still_ring_test: kmod/ring/ring.c kmod/format/ctf.c user/recover/salvage.c
$(T)/a64_test: $(addprefix kmod/arm64/,decode.c items.c sve_decode.c sve_items.c)
$(T)/scanner_test: user/lib/hints.c
$(T)/golden_xtrace_test: selftests/arm64/xtrace_reader.c selftests/guest/shell.c
$(T)/cli_test: user/base/units.c user/cli/nearest.c user/lib/nearest.c
# What writes a trace, with sanitizers.
WRITERS := $(T)/sanitized/writers.a
$(WRITERS): $(DRAIN_OBJECTS:$(O)/%=$(T)/sanitized/%) $(RECEIVE_OBJECTS:$(O)/%=$(T)/sanitized/%)
	$(RM) $@ && $(AR) rcs $@ $^
# The commands that read traces, likewise.
ANALYZER := $(wildcard $(addprefix user/,analysis/*.c copy/*.c read/*.c timeline/*.c trace/*.c)) \
	    $(addprefix user/cli/,arguments.c dump.c export.c latency.c query_options.c reading.c sink.c \
		slice.c stat.c stat_print.c verify.c view.c)
ANALYZER := $(ANALYZER:%.c=$(T)/sanitized/%.o) $(WRITERS)
$(T)/sanitized/user/timeline/view_assets.o: $(VIEW_ASSETS)
$(T)/image_xtrace_test: $(WRITERS) $(O)/libktape.a \
			selftests/unit/fake_image.c selftests/arm64/xtrace_reader.c selftests/guest/shell.c
$(T)/check_test: $(wildcard user/recover/check*.c user/read/*.c) \
		 $(WRITERS) selftests/unit/fake_image.c selftests/guest/shell.c
$(T)/xtrace_verify_test $(T)/xtrace_export_test $(T)/xtrace_damage_test: selftests/unit/fake_xtrace.c \
	$(ANALYZER) $(O)/libktape.a
$(T)/filter_compiler_test: $(wildcard user/lib/filter_*.c) user/lib/nearest.c user/lib/words.c
# The ring's tests step through every instruction, and would step through the checks too.
$(T)/ring_test $(T)/still_ring_test: SANITIZE := -fsanitize=undefined -fsanitize-undefined-trap-on-error

$(call tests_in,unit): $(T)/%: selftests/unit/%.c $(TEST_HEADERS)
	$(call link_test,$(SANITIZE)) -lelf

unit-tests: $(T)/race_tsan
$(T)/race_tsan: selftests/unit/race_test.c kmod/ring/ring.c kmod/format/ctf.c $(TEST_HEADERS)
	$(call link_test,-fsanitize=thread -Wno-tsan)

# ktape recover with sanitizers, for the fuzzer, and without, for the editor of dumps.
RECOVER_PARTS := $(RECOVER_OBJECTS) $(addprefix $(O)/user/cli/,arguments.o recover.o recover_list.o)
unit-tests: $(T)/dump_edit $(T)/recover_fuzz
$(T)/dump_edit: $(RECOVER_PARTS) $(DRAIN_OBJECTS)
$(T)/dump_edit: SANITIZE :=
$(T)/recover_fuzz: $(RECOVER_PARTS:$(O)/%=$(T)/sanitized/%) $(WRITERS)

$(T)/dump_edit $(T)/recover_fuzz: $(T)/%: selftests/fuzz/%.c $(wildcard selftests/fuzz/core*) $(O)/libktape.a
	$(call link_test,$(SANITIZE)) -lkdumpfile $(LDLIBS)

unit-tests: $(T)/simulate $(T)/trace_fuzz
$(T)/simulate: selftests/analyzer/simulate.c $(TEST_HEADERS)
	$(call link_test)
$(T)/trace_fuzz: selftests/fuzz/trace_fuzz.c selftests/fuzz/trace_case.c $(ANALYZER) $(O)/libktape.a
	$(call link_test,$(SANITIZE)) -lelf
$(T)/trace_libfuzzer: selftests/fuzz/trace_case.c $(ANALYZER) $(O)/libktape.a
	$(call link_test,$(SANITIZE) -fsanitize=fuzzer) -lelf

$(T)/sanitized/%.o: %.c
	mkdir -p $(@D) && $(CC) $(CPPFLAGS) $(CFLAGS) -O1 $(SANITIZE) -MMD -MP -c -o $@ $<
-include $(wildcard $(T)/sanitized/user/*/*.d)

GUEST_PROGRAMS := $(call tests_in,guest) $(T)/workload $(T)/callee
$(T)/random_calls_test $(T)/allocation_test: selftests/guest/calls.c
guest-tests: $(GUEST_PROGRAMS) $(T)/example_session

$(GUEST_PROGRAMS): $(T)/%: selftests/guest/%.c selftests/guest/shell.c $(O)/libktape.a $(TEST_HEADERS)
	$(call link_test) $(LIB_LDLIBS)

$(T)/example_session: user/example/session.c $(O)/libktape.so $(TEST_HEADERS)
	mkdir -p $(@D) && $(CC) -Iinclude $(CFLAGS) $(LDFLAGS) -o $@ $< -L$(O) -lktape -Wl,-rpath,'$$ORIGIN/..'

# Each fragment adds the programs that its tests trace.
include selftests/guest/own_events.mk
include selftests/lanes/lanes.mk
include selftests/streams/streams.mk

ifneq ($(findstring aarch64,$(CC)),)
guest-tests: $(call tests_in,arm64)

# For the kernels of those names.
guest-tests: $(call tests_in,debug) $(call tests_in,lean)
vpath %_test.c selftests/debug selftests/lean
$(call tests_in,debug) $(call tests_in,lean): $(T)/%: %.c selftests/guest/shell.c $(O)/libktape.a $(TEST_HEADERS)
	$(call link_test) $(LIB_LDLIBS)

$(call tests_in,arm64): $(T)/%: selftests/arm64/%.c selftests/arm64/xtrace_reader.c \
				selftests/guest/shell.c $(O)/libktape.a $(TEST_HEADERS)
	$(call link_test) $(LIB_LDLIBS)

include $(wildcard selftests/arm64/*.mk)
endif
