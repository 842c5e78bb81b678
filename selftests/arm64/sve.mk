# SPDX-License-Identifier: GPL-2.0-or-later
# host/sve_test runs these, on a newer CPU than the usual guest's.

guest-tests: $(T)/sve_random $(T)/copy_and_set

$(T)/sve_random: $(addprefix selftests/arm64/,sve_cases.c sve_cases_run.S)
$(T)/sve_random $(T)/copy_and_set: $(T)/%: selftests/arm64/%.c selftests/arm64/xtrace_reader.c \
					   selftests/guest/shell.c $(TEST_HEADERS)
	$(call link_test)
