# SPDX-License-Identifier: GPL-2.0-or-later

guest-tests: $(T)/threaded $(T)/random_code

$(T)/threaded: $(addprefix selftests/arm64/,threaded.c subject_code.S subject.h) selftests/guest/shell.c
	$(call link_test)

$(T)/random_code: $(addprefix selftests/arm64/,random_code.c random_enter.S random_forms.h)
	$(call link_test,-static)
