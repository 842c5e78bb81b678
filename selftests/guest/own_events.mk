# SPDX-License-Identifier: GPL-2.0-or-later

guest-tests: $(addprefix $(T)/,own_subject libown.so shop)

$(T)/own_subject: $(addprefix selftests/guest/,own_subject.c own_emit.c shell.c) $(O)/libktape.a \
		  $(TEST_HEADERS)
	$(call link_test)

# It has its own copy of the library.
$(T)/libown.so: selftests/guest/own_emit.c user/lib/event.c $(TEST_HEADERS)
	$(call link_test,-shared -fPIC)

$(T)/shop: user/example/events.c $(O)/libktape.a $(TEST_HEADERS)
	$(call link_test)
