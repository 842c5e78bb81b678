/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/*
 * Events of your own, for kernel modules and for C and C++ programs. Declare one in
 * a header that any number of files include:
 *
 *	KTAPE_EVENT(shop, sale, KTAPE_INT(int, cents) KTAPE_STRING(item));
 *
 * and emit it from any of them:
 *
 *	ktape_trace(shop, sale, .cents = 250, .item = "tea");
 *
 * Documentation/instrumenting.rst has the rest. Names with "__" in them are private.
 */
#ifndef KTAPE_PUBLIC_EVENT_H
#define KTAPE_PUBLIC_EVENT_H

#include <ktape/event_uapi.h>

#ifndef __LP64__
#error "ktape's typed events need 64-bit code"
#endif

#ifdef __KERNEL__

#include <linux/compiler.h>

struct ktape_declared;

/* All of its members are private. */
struct ktape_event_handle {
	const struct ktape_event_attr *attr;
	__u8 status;
	struct ktape_declared __rcu *declared;
};

/* These may sleep. The first registers all of the events or none, and returns 0 or -errno. */
int ktape_events_register(struct ktape_event_handle *const *events, unsigned int count);
void ktape_events_unregister(struct ktape_event_handle *const *events, unsigned int count);

void ktape_event_emit(struct ktape_event_handle *event, const void *record);

#define KTAPE__STATUS(event) READ_ONCE((event)->status)
#define KTAPE__UNREGISTERED 0, NULL
#define KTAPE__ON_LOAD(provider, name)

#else /* __KERNEL__ */

#ifdef __cplusplus
extern "C" {
#endif

/* All of its members are private. */
struct ktape_event_handle {
	const struct ktape_event_attr *attr;
	const char *status;
	__u32 slot;
	__u32 users;
};

/*
 * KTAPE_EVENT() calls this pair as its program or shared object loads and unloads. The
 * calls nest. The first returns 0, or the negative errno that keeps the event disabled.
 */
int ktape_event_register(struct ktape_event_handle *event);
void ktape_event_unregister(struct ktape_event_handle *event);

void ktape_event_emit(struct ktape_event_handle *event, const void *record);

/* These emit user:mark. They return 0, whether or not it is recorded, or a negative errno. */
int ktape_mark(const char *text);
__attribute__((format(printf, 1, 2))) int ktape_markf(const char *format, ...);

#ifdef __cplusplus
}
#endif

#define KTAPE__STATUS(event) \
	__atomic_load_n(__atomic_load_n(&(event)->status, __ATOMIC_RELAXED), __ATOMIC_RELAXED)
#define KTAPE__UNREGISTERED "", 0, 0

/* The priority lets other constructors and destructors emit. */
#define KTAPE__ON_LOAD(provider, name)                                                         \
	__attribute__((constructor(101))) static void KTAPE__NAME(load, provider, name)(void)  \
	{                                                                                      \
		ktape_event_register(KTAPE_HANDLE(provider, name));                            \
	}                                                                                      \
	__attribute__((destructor(101))) static void KTAPE__NAME(unload, provider, name)(void) \
	{                                                                                      \
		ktape_event_unregister(KTAPE_HANDLE(provider, name));                          \
	}

#endif /* __KERNEL__ */

/* clang-format off */

/* The fields. They follow each other with no commas in between. */
#define KTAPE_INT(type, name)		KTAPE__NUMBER(type, name, KTAPE__FLAGS(type), 0)
#define KTAPE_HEX(type, name)		KTAPE__NUMBER(type, name, KTAPE__HEX(type), 0)
#define KTAPE_POINTER(name)		KTAPE__NUMBER(const void *, name, KTAPE_ATTR_HEX, 0)
#define KTAPE_FLOAT(type, name)		KTAPE__NUMBER(type, name, KTAPE__FLAGS(type), 0)
#define KTAPE_BITS(type, name, bits)	KTAPE__NUMBER(type, name, KTAPE__SIGN(type), bits)

#define KTAPE_ENUM(type, name, labels)	KTAPE__NUMBER(type, name, KTAPE__SIGN(type), 0) labels
#define KTAPE_LABEL(constant)		KTAPE__ENTRY((), #constant, LABEL, 0, 0, constant)
#define KTAPE_LABEL_AS(name, value)	KTAPE__ENTRY((), #name, LABEL, 0, 0, value)

#define KTAPE_STRING(name)		KTAPE__ENTRY((const char *name;), #name, STRING, 0, 0, 0)
#define KTAPE_TEXT(name, size)		KTAPE__ENTRY((char name[size];), #name, TEXT, 0, 0, size)

#define KTAPE_ARRAY(type, name, count)		KTAPE__ARRAY(type, name, KTAPE__FLAGS(type), count)
#define KTAPE_HEX_ARRAY(type, name, count)	KTAPE__ARRAY(type, name, KTAPE__HEX(type), count)
#define KTAPE_SEQUENCE(type, name)		KTAPE__SEQUENCE(type, name, KTAPE__FLAGS(type))
#define KTAPE_HEX_SEQUENCE(type, name)		KTAPE__SEQUENCE(type, name, KTAPE__HEX(type))

#define KTAPE_STRUCT(name, fields)				\
	KTAPE__ENTRY((struct {), #name, STRUCT, 0, 0, 0)	\
	fields							\
	KTAPE__ENTRY((} name;), "", END, 0, 0, 0)

/*
 * The handle is weak so that the linker keeps one for all the files that see the
 * declaration, and hidden so that each shared object has its own.
 */
#define KTAPE_EVENT(provider, name, fields)						\
	KTAPE_RECORD(provider, name) {							\
		KTAPE__EACH(KTAPE__MEMBER_A fields)					\
	};										\
	static const struct ktape_field_attr KTAPE__NAME(table, provider, name)[] = {	\
		KTAPE__EACH(KTAPE__ROW_A fields)					\
		{ "", KTAPE_ATTR_END, 0, 0, 0 }						\
	};										\
	static const struct ktape_event_attr KTAPE__NAME(attr, provider, name) = {	\
		sizeof(struct ktape_event_attr), 0, #provider, #name,			\
		sizeof(KTAPE_RECORD(provider, name)), sizeof(struct ktape_field_attr),	\
		sizeof(KTAPE__NAME(table, provider, name)) / sizeof(struct ktape_field_attr), \
		(unsigned long)KTAPE__NAME(table, provider, name)			\
	};										\
	extern __attribute__((weak, visibility("hidden")))				\
	struct ktape_event_handle KTAPE__NAME(handle, provider, name);			\
	KTAPE__ON_LOAD(provider, name)							\
	struct ktape_event_handle KTAPE__NAME(handle, provider, name) = {		\
		&KTAPE__NAME(attr, provider, name), KTAPE__UNREGISTERED			\
	}

/* The type of an event's record, and the address of its handle. */
#define KTAPE_RECORD(provider, name)	struct KTAPE__NAME(record, provider, name)
#define KTAPE_HANDLE(provider, name)	(&KTAPE__NAME(handle, provider, name))

#define ktape_trace_enabled(provider, name) \
	__builtin_expect(KTAPE__STATUS(KTAPE_HANDLE(provider, name)) != 0, 0)

/* The arguments after @name initialise the record. A disabled event does not evaluate them. */
#define ktape_trace(provider, name, ...)						\
	do {										\
		if (ktape_trace_enabled(provider, name)) {				\
			const KTAPE_RECORD(provider, name) ktape__new = { __VA_ARGS__ }; \
											\
			ktape_trace_record(provider, name, &ktape__new);		\
		}									\
	} while (0)

/* For a record that an initialiser cannot fill. Test ktape_trace_enabled() first. */
#define ktape_trace_record(provider, name, record)					\
	do {										\
		const KTAPE_RECORD(provider, name) *ktape__typed = (record);		\
											\
		ktape_event_emit(KTAPE_HANDLE(provider, name), ktape__typed);		\
	} while (0)

/*
 * Every field becomes one or more entries, each of the form
 *
 *	((its text in the record's struct), its row in the table)
 *
 * A macro followed by such a run takes the first entry as its arguments and leaves its
 * twin's name in front of the next. KTAPE__EACH() disposes of the name that is left over.
 */
#define KTAPE__ENTRY(member, name, kind, bytes, flags, value) \
	(member, name, KTAPE_ATTR_##kind, bytes, flags, (__s64)(value))

#define KTAPE__MEMBER_A(member, ...)	KTAPE__UNWRAP member KTAPE__MEMBER_B
#define KTAPE__MEMBER_B(member, ...)	KTAPE__UNWRAP member KTAPE__MEMBER_A
#define KTAPE__ROW_A(member, ...)	{ __VA_ARGS__ }, KTAPE__ROW_B
#define KTAPE__ROW_B(member, ...)	{ __VA_ARGS__ }, KTAPE__ROW_A
#define KTAPE__MEMBER_A_END
#define KTAPE__MEMBER_B_END
#define KTAPE__ROW_A_END
#define KTAPE__ROW_B_END
#define KTAPE__EACH(...)		KTAPE__END(__VA_ARGS__)
#define KTAPE__END(...)			__VA_ARGS__##_END
#define KTAPE__UNWRAP(...)		__VA_ARGS__

#define KTAPE__NUMBER(type, name, flags, bits) \
	KTAPE__ENTRY((type name;), #name, NUMBER, sizeof(type), flags, bits)
#define KTAPE__ARRAY(type, name, flags, count) \
	KTAPE__ENTRY((type name[count];), #name, ARRAY, sizeof(type), flags, count)
#define KTAPE__SEQUENCE(type, name, flags)					\
	KTAPE__ENTRY((struct { const type *data; __u64 count; } name;),		\
		     #name, SEQUENCE, sizeof(type), flags, 0)

#define KTAPE__SIGN(type)	((type)-1 < (type)1 ? KTAPE_ATTR_SIGNED : 0)
#define KTAPE__HEX(type)	(KTAPE__FLAGS(type) | KTAPE_ATTR_HEX)
#define KTAPE__FLAGS(type)	((type)1 / 2 > 0 ? KTAPE_ATTR_FLOAT : KTAPE__SIGN(type))

#define KTAPE__NAME(what, provider, name) ktape__##what##__##provider##__##name

/* clang-format on */

#endif /* KTAPE_PUBLIC_EVENT_H */
