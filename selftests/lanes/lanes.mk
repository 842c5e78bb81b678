# SPDX-License-Identifier: GPL-2.0-or-later

guest-tests: $(T)/lane_subject
$(T)/lane_subject: selftests/lanes/subject.c $(O)/libktape.a $(TEST_HEADERS)
	$(call link_test,-O2 -foptimize-sibling-calls)

unit-tests: $(T)/lane_model
$(T)/lane_model: selftests/lanes/model.c kmod/ring/ring.c $(addprefix kmod/format/,lane.c ovni.c xray.c) \
		 user/recover/check_lanes.c $(WRITERS) $(O)/libktape.a $(TEST_HEADERS)
	$(call link_test,$(SANITIZE))
