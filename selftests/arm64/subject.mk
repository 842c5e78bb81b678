# SPDX-License-Identifier: GPL-2.0-or-later

SUBJECT := $(addprefix selftests/arm64/,subject.c subject_code.S subject.h) selftests/guest/shell.c

guest-tests: $(addprefix $(T)/,hinted subject subject-stripped subject-static libsubject.so)

$(T)/hinted: selftests/arm64/hinted.c
	mkdir -p $(@D) && $(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $<

$(T)/subject: $(SUBJECT)
	$(call link_test)

$(T)/subject-stripped: $(SUBJECT)
	$(call link_test,-s)

$(T)/subject-static: $(SUBJECT)
	$(call link_test,-s -static -fno-asynchronous-unwind-tables -fno-unwind-tables -DNO_DLOPEN)

$(T)/libsubject.so: selftests/arm64/subject_code.S
	$(call link_test,-shared)

# These trace their own copy of the code.
$(T)/debugger_test: selftests/arm64/subject_code.S
