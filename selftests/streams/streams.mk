# SPDX-License-Identifier: GPL-2.0-or-later

REPLAY := selftests/streams/replay.c selftests/streams/mortal.c
REPLAY_FLAGS := $(addprefix -Xlinker --wrap=,ioctl intake_take uring_engine_create \
			write pwrite ftruncate unlinkat mkdirat openat renameat)

unit-tests: $(T)/replay $(T)/frame_fuzz
$(T)/replay: $(REPLAY) $(WRITERS) $(O)/libktape.a $(TEST_HEADERS)
	$(call link_test,$(SANITIZE) $(REPLAY_FLAGS)) $(LDLIBS)
$(T)/fast_replay: $(REPLAY) $(RECEIVE_OBJECTS) $(DRAIN_OBJECTS) $(O)/libktape.a
	$(call link_test,$(REPLAY_FLAGS)) $(LDLIBS)

$(T)/frame_fuzz: selftests/fuzz/trace_fuzz.c selftests/fuzz/frame_case.c $(WRITERS) $(O)/libktape.a
	$(call link_test,$(SANITIZE))
$(T)/frame_libfuzzer: selftests/fuzz/frame_case.c $(WRITERS) $(O)/libktape.a
	$(call link_test,$(SANITIZE) -fsanitize=fuzzer)
