# SPDX-License-Identifier: GPL-2.0-or-later

KDIR ?= /lib/modules/$(shell uname -r)/build
O ?= build
CFLAGS ?= -O2 -g

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 \
	    -Wno-unused-parameter
override CPPFLAGS += -D_GNU_SOURCE -Iinclude -Iuser
override CFLAGS += -std=gnu11 $(WARNINGS)
ifdef SYSROOT
override CFLAGS += --sysroot=$(SYSROOT)
LIBDIRS := $(addsuffix /$(shell $(CC) -dumpmachine),$(SYSROOT)/lib $(SYSROOT)/usr/lib)
override LDFLAGS += $(foreach dir,$(LIBDIRS),-L$(dir) -Xlinker -rpath-link=$(dir))
endif
LDLIBS := -luring -lelf

objects = $(patsubst %.c,$(O)/%.o,$(filter-out $(2),$(wildcard $(1))))
LIB_OBJECTS := $(call objects,user/lib/*.c)
DRAIN_OBJECTS := $(call objects,user/daemon/*.c,user/daemon/ktaped.c)
CLI_OBJECTS := $(call objects,user/cli/*.c)

.PHONY: all module tools clean test demo bench lint format
.DELETE_ON_ERROR:

all: module tools

module:
	@test -d $(KDIR) || { echo "no kernel headers in $(KDIR); install linux-headers-$$(uname -r), or set KDIR" >&2; exit 1; }
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules

tools: $(O)/ktape $(O)/ktaped

$(O)/libktape.a: $(LIB_OBJECTS)
	$(RM) $@ && $(AR) rcs $@ $^

$(O)/ktape: $(CLI_OBJECTS) $(DRAIN_OBJECTS) $(O)/libktape.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(O)/ktaped: $(O)/user/daemon/ktaped.o $(DRAIN_OBJECTS) $(O)/libktape.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(O)/%.o: %.c | $(O)/.libraries
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(O)/.libraries:
	@$(CC) $(CPPFLAGS) $(CFLAGS) -include liburing.h -include libelf.h -fsyntax-only -x c /dev/null || \
		{ echo "the tools need liburing and libelf; on Debian: apt-get install liburing-dev libelf-dev" >&2; exit 1; }
	@mkdir -p $(@D) && touch $@

test demo lint:
	selftests/$@

format:
	selftests/lint --format

bench:
	selftests/bench/run

clean:
	$(RM) -r $(O) kmod/generated ktape.ko ktape.mod ktape.mod.c Module.symvers modules.order
	find . -name .git -prune -o \( -name '*.o' -o -name '.*.cmd' -o -name '.*.d' \) -exec $(RM) {} +

-include selftests/build.mk
-include $(wildcard $(O)/user/*/*.d)
