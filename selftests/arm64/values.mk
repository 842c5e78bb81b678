# SPDX-License-Identifier: GPL-2.0-or-later
# These programs trace themselves, and need the same addresses in every run.

VALUES := $(addprefix selftests/arm64/,values.c values_enter.S values_macros.S)

$(T)/values_test: override LDFLAGS += -no-pie
$(T)/values_test: $(VALUES) $(addprefix selftests/arm64/,values_memory.S values_flow.S)
