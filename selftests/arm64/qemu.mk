# SPDX-License-Identifier: GPL-2.0-or-later
# For host/qemu_log_test.

guest-tests: $(T)/qemu_subject $(T)/qemu_dump

# It sets its own canary, which RELRO would forbid.
$(T)/qemu_subject: $(addprefix selftests/arm64/,qemu_subject.c qemu_enter.S qemu_enter.h)
	$(call link_test,-static -z norelro)

$(T)/qemu_dump: selftests/arm64/qemu_dump.c selftests/arm64/xtrace_reader.c \
		selftests/guest/shell.c $(TEST_HEADERS)
	$(call link_test)
