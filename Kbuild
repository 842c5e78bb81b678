# SPDX-License-Identifier: GPL-2.0-or-later

obj-m := ktape.o

ktape-y := kmod/main.o
ktape-y += $(addprefix kmod/control/,channels.o command.o device.o firing.o flight.o ioctl.o \
	   machine.o session.o session_file.o snapshot.o snapshot_file.o stream_file.o sysfs.o \
	   trigger.o)
ktape-y += $(addprefix kmod/source/,builtin.o catalog.o context.o ctype.o filter.o function.o \
	   hook.o irq.o mark.o sched.o scope.o selection.o sink.o state.o syscall.o \
	   syscall_class.o tracepoint.o)
ktape-y += $(addprefix kmod/source/,lane_call.o lane_hook.o lane_sched.o lane_syscall.o lane_user.o \
	   lanes.o)
ktape-$(CONFIG_PERF_EVENTS) += kmod/source/counter.o
ktape-y += $(addprefix kmod/format/,ctf.o encode.o env.o fetch.o field.o plan.o text.o tsdl.o)
ktape-y += $(addprefix kmod/format/,lane.o legend.o ovni.o xray.o)
ktape-y += $(addprefix kmod/ring/,buffer.o channel.o clock.o journal.o ring.o)
ktape-y += kmod/control/user_device.o
ktape-y += $(addprefix kmod/source/,declared.o module_events.o user_record.o user_slots.o)

ccflags-y := -I$(src)/include -I$(src)/kmod -I$(obj)/kmod

# The probe for any tracepoint borrows perf's and BPF's code, and has no one type for CFI to check.
ifeq ($(CONFIG_BPF_EVENTS)$(CONFIG_CFI_CLANG)$(CONFIG_CFI),y)
ccflags-y += -DKTAPE_GENERIC
ktape-y += $(addprefix kmod/source/,discover.o generic.o generic_class.o print_format.o)
endif

# Hints need ftrace to redirect functions, and the system call tracepoints.
redirects := $(or $(CONFIG_DYNAMIC_FTRACE_WITH_REGS),$(CONFIG_DYNAMIC_FTRACE_WITH_ARGS))
ifeq ($(CONFIG_ARM64)$(CONFIG_CPU_LITTLE_ENDIAN)$(redirects)$(CONFIG_FTRACE_SYSCALLS)$(CONFIG_KALLSYMS),yyyyy)
ccflags-y += -DKTAPE_HINTS
ktape-y += $(addprefix kmod/arm64/interpret/,interpret.o simd.o system.o vector_memory.o)
ktape-y += $(addprefix kmod/arm64/,accord.o maps.o mops.o pages.o recorders.o threads.o)
ktape-y += $(addprefix kmod/arm64/,capture.o decode.o fetch.o flag.o hint.o hook.o items.o \
	   patch.o recorder.o scan.o sites.o step.o user.o vector.o)
ktape-y += $(addprefix kmod/arm64/,scalable.o sve_decode.o sve_items.o)
endif

# A tracer's own functions are no use to trace, and the call sites cost time.
ccflags-remove-y := $(CC_FLAGS_FTRACE)

# The hottest probes end in their only calls. As jumps, those need no frame.
$(foreach name,irq lane_syscall sched syscall,$(eval CFLAGS_kmod/source/$(name).o := -foptimize-sibling-calls))

# The release is in the commands so that another kernel's answers are never reused.
quiet_cmd_generate = GEN     $@
      cmd_generate = mkdir -p $(@D); KERNELRELEASE=$(KERNELRELEASE) $(CONFIG_SHELL) \
		     $(real-prereqs) $(CC) $(filter-out -Wp%,$(c_flags)) > $@

$(obj)/kmod/generated/features.h: $(src)/kmod/features.sh $(src)/kmod/features.c FORCE
	$(call if_changed,generate)

$(obj)/kmod/generated/syscalls.h: $(src)/kmod/source/syscalls.sh FORCE
	$(call if_changed,generate)

generated := kmod/generated/features.h kmod/generated/syscalls.h
targets += $(generated)
$(addprefix $(obj)/,$(ktape-y)): | $(addprefix $(obj)/,$(generated))

ifdef KTAPE_SELFTESTS
obj-m += selftests/kmod/inject.o selftests/kmod/odd.o selftests/kmod/own.o
obj-m += selftests/kmod/crash.o
obj-$(if $(CONFIG_ARM64),m) += selftests/kmod/hints.o
$(obj)/selftests/kmod/crash.o: | $(addprefix $(obj)/,$(generated))
obj-m += kmod/example/ktape_example.o
CFLAGS_selftests/kmod/odd.o := -I$(src)/selftests/kmod
selftests/kmod/own-y := selftests/kmod/own/main.o selftests/kmod/own/emit.o
endif
