# SPDX-License-Identifier: GPL-2.0-or-later

REPLAY_FLAGS := -Wl,--wrap=ioctl,--wrap=intake_take,--wrap=uring_engine_create

unit-tests: $(T)/replay $(T)/frame_fuzz
$(T)/replay: selftests/streams/replay.c $(WRITERS) $(O)/libktape.a $(TEST_HEADERS)
	$(call link_test,$(SANITIZE) $(REPLAY_FLAGS)) $(LDLIBS)
$(T)/fast_replay: selftests/streams/replay.c $(RECEIVE_OBJECTS) $(DRAIN_OBJECTS) $(O)/libktape.a
	$(call link_test,$(REPLAY_FLAGS)) $(LDLIBS)

$(T)/frame_fuzz: selftests/fuzz/trace_fuzz.c selftests/fuzz/frame_case.c $(WRITERS) $(O)/libktape.a
	$(call link_test,$(SANITIZE))
$(T)/frame_libfuzzer: selftests/fuzz/frame_case.c $(WRITERS) $(O)/libktape.a
	$(call link_test,$(SANITIZE) -fsanitize=fuzzer)
