// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "trace/tsdl_type.h"

#define MAX_PHRASE 256 /* bytes of a name that has several words */
#define MAX_MEMBERS 4096
#define MAX_LABELS 65536
#define MAX_WEIGHT 65536
#define MAX_ALIGN (1 << 20)
#define MAX_DIMENSIONS 8

/* As in C, a struct and an alias may have the same name. */
enum name_space {
	ALIASES,
	STRUCTS,
	VARIANTS,
	ENUMS,
};

struct binding {
	struct table_key key; /* the name, and its space */
	const struct type *type;
};

struct shadowed {
	size_t binding;
	const struct type *type;
};

struct phrase {
	char text[MAX_PHRASE];
	size_t length;
};

static const struct type stand_in = {
	.kind = TYPE_INTEGER, .bits = 8, .base = 10, .align = 8, .weight = 1
};

static const struct type *parse_type(struct tsdl *tsdl, const char **declared);

static void bind(struct tsdl *tsdl, enum name_space space, const char *name,
		 const struct type *type)
{
	struct binding *binding;
	size_t index;

	if (!name || tsdl->lexer.error_at)
		return;
	tsdl->bindings.entry_size = sizeof(*binding);
	index = table_index(&tsdl->bindings, (uintptr_t)name, space);
	binding = table_at(&tsdl->bindings, index);
	tsdl->shadowed = grow(tsdl->shadowed, tsdl->nr_shadowed, sizeof(*tsdl->shadowed));
	tsdl->shadowed[tsdl->nr_shadowed++] = (struct shadowed){ index, binding->type };
	binding->type = type;
	tsdl->lexer.pool->size += 2 * (sizeof(*binding) + sizeof(*tsdl->shadowed));
}

static const struct type *look_up(struct tsdl *tsdl, enum name_space space, const char *name)
{
	const struct binding *binding = table_find(&tsdl->bindings, (uintptr_t)name, space);

	if (binding && binding->type)
		return binding->type;
	lex_fail(&tsdl->lexer, "no type is called '%.64s'", name ?: "");
	return &stand_in;
}

size_t tsdl_enter_scope(struct tsdl *tsdl)
{
	return tsdl->nr_shadowed;
}

void tsdl_leave_scope(struct tsdl *tsdl, size_t scope)
{
	while (tsdl->nr_shadowed > scope) {
		const struct shadowed *old = &tsdl->shadowed[--tsdl->nr_shadowed];

		((struct binding *)table_at(&tsdl->bindings, old->binding))->type = old->type;
	}
}

void tsdl_free(struct tsdl *tsdl)
{
	table_clear(&tsdl->bindings);
	free(tsdl->shadowed);
}

static const struct type *keep(struct tsdl *tsdl, const struct type *type)
{
	if (type->depth > MAX_TYPE_DEPTH || type->weight > MAX_WEIGHT)
		lex_fail(&tsdl->lexer, "a type has more than %d levels, or %d fields",
			 MAX_TYPE_DEPTH, MAX_WEIGHT);
	return tsdl->lexer.error_at ? &stand_in : pool_copy(tsdl->lexer.pool, type, sizeof(*type));
}

static void add_word(struct tsdl *tsdl, struct phrase *phrase, const char *joint, const char *word)
{
	const size_t room = sizeof(phrase->text) - phrase->length;
	const size_t length = snprintf(phrase->text + phrase->length, room, "%s%s",
				       phrase->length ? joint : "", word);

	if (length < room)
		phrase->length += length;
	else
		lex_fail(&tsdl->lexer, "a name is longer than %d bytes", MAX_PHRASE - 1);
}

static const char *parse_dotted(struct tsdl *tsdl)
{
	struct phrase phrase = {};

	do {
		add_word(tsdl, &phrase, ".", lex_word(&tsdl->lexer));
	} while (lex_take(&tsdl->lexer, "."));
	return pool_name(tsdl->lexer.pool, phrase.text);
}

/* Such as "unsigned long". With @declared, the last of several words is not a part of it. */
static const char *parse_alias_name(struct tsdl *tsdl, const char **declared)
{
	struct lexer *lexer = &tsdl->lexer;
	struct phrase phrase = {};

	do {
		const char *word = lex_take(lexer, "*") ? "*" : lex_word(lexer);
		const bool is_last = lexer->kind != TOKEN_WORD && !lex_is(lexer, "*");

		if (is_last && declared && phrase.length)
			*declared = word;
		else if (strcmp(word, "const"))
			add_word(tsdl, &phrase, " ", word);
	} while (lexer->kind == TOKEN_WORD || lex_is(lexer, "*"));
	return pool_name(lexer->pool, phrase.text);
}

struct attribute tsdl_attribute(struct tsdl *tsdl)
{
	struct attribute attribute = { .key = parse_dotted(tsdl) };
	struct lexer *lexer = &tsdl->lexer;

	if (lex_take(lexer, ":=")) {
		attribute.type = parse_type(tsdl, NULL);
	} else if (lex_expect(lexer, "=") && lexer->kind == TOKEN_STRING) {
		attribute.text = lexer->name;
		lex_advance(lexer);
	} else if (lexer->kind == TOKEN_WORD) {
		attribute.text = parse_dotted(tsdl);
	} else {
		attribute.is_negative = lex_is(lexer, "-");
		attribute.number = lex_integer(lexer);
	}
	lex_expect(lexer, ";");
	return attribute;
}

uint64_t tsdl_number(struct tsdl *tsdl, const struct attribute *attribute)
{
	if (attribute->text || attribute->type)
		lex_fail(&tsdl->lexer, "%.64s must be a number", attribute->key);
	return attribute->number;
}

/* @words begins and ends with a space. */
static bool is_among(const struct attribute *attribute, const char *words)
{
	char word[32];

	snprintf(word, sizeof(word), " %s ", attribute->text ?: "");
	return strcasestr(words, word);
}

bool tsdl_is_big_endian(struct tsdl *tsdl, const struct attribute *attribute)
{
	if (!is_among(attribute, " be network le native "))
		lex_fail(&tsdl->lexer, "a byte order is le, be, network or native");
	return is_among(attribute, " native ") ? tsdl->is_big_endian :
						 is_among(attribute, " be network ");
}

static uint8_t base_of(const struct attribute *attribute)
{
	if (attribute->number == 16 || is_among(attribute, " hexadecimal hex x p "))
		return 16;
	if (attribute->number == 8 || is_among(attribute, " octal oct o "))
		return 8;
	return attribute->number == 2 || is_among(attribute, " binary bin b ") ? 2 : 10;
}

static uint32_t check_align(struct tsdl *tsdl, uint64_t align)
{
	if (align && align <= MAX_ALIGN && powerof2(align))
		return align;
	lex_fail(&tsdl->lexer, "an alignment is a power of two, up to %d", MAX_ALIGN);
	return 1;
}

/* From clock.NAME.value. */
static const char *clock_of(struct tsdl *tsdl, const char *path)
{
	const char *name = path ? strchr(path, '.') : NULL;

	return name ? pool_find_name(tsdl->lexer.pool, name + 1, strcspn(name + 1, "."), true) :
		      NULL;
}

static const struct type *parse_scalar(struct tsdl *tsdl, enum type_kind kind)
{
	struct type type = {
		.kind = kind, .base = 10, .weight = 1, .is_big_endian = tsdl->is_big_endian
	};
	uint64_t size = 0, exponent = 0, mantissa = 0;
	struct lexer *lexer = &tsdl->lexer;

	lex_expect(lexer, "{");
	while (lex_until(lexer, "}")) {
		const struct attribute attribute = tsdl_attribute(tsdl);

		if (attribute_is(&attribute, "size"))
			size = tsdl_number(tsdl, &attribute);
		else if (attribute_is(&attribute, "exp_dig"))
			exponent = tsdl_number(tsdl, &attribute);
		else if (attribute_is(&attribute, "mant_dig"))
			mantissa = tsdl_number(tsdl, &attribute);
		else if (attribute_is(&attribute, "align"))
			type.align = check_align(tsdl, tsdl_number(tsdl, &attribute));
		else if (attribute_is(&attribute, "signed"))
			type.is_signed = attribute.number || is_among(&attribute, " true ");
		else if (attribute_is(&attribute, "base"))
			type.base = base_of(&attribute);
		else if (attribute_is(&attribute, "byte_order"))
			type.is_big_endian = tsdl_is_big_endian(tsdl, &attribute);
		else if (attribute_is(&attribute, "encoding"))
			type.is_character = is_among(&attribute, " utf8 utf-8 ascii ");
		else if (attribute_is(&attribute, "map"))
			type.clock = clock_of(tsdl, attribute.text);
	}
	if (kind == TYPE_STRING)
		size = 8;
	else if (kind == TYPE_FLOAT)
		size = exponent == 8 && mantissa == 24	? 32 :
		       exponent == 11 && mantissa == 53 ? 64 :
							  0;
	if (!size || size > 64)
		lex_fail(lexer, "an integer has 1 to 64 bits, and a float is IEEE's of 32 or 64");
	type.bits = size;
	if (!type.align || kind == TYPE_STRING)
		type.align = size % 8 ? 1 : 8;
	return keep(tsdl, &type);
}

static const struct type *parse_string(struct tsdl *tsdl)
{
	static const struct type plain = { .kind = TYPE_STRING, .align = 8, .weight = 1 };

	return lex_is(&tsdl->lexer, "{") ? parse_scalar(tsdl, TYPE_STRING) : &plain;
}

static const char *parse_optional_name(struct tsdl *tsdl)
{
	return tsdl->lexer.kind == TOKEN_WORD ? lex_word(&tsdl->lexer) : NULL;
}

static struct label parse_label(struct tsdl *tsdl, uint64_t next)
{
	struct lexer *lexer = &tsdl->lexer;
	struct label label = { lexer->name, next, next };

	if (lexer->kind == TOKEN_STRING)
		lex_advance(lexer);
	else
		label.name = lex_word(lexer);
	if (lex_take(lexer, "=")) {
		label.low = lex_integer(lexer);
		label.high = lex_take(lexer, "...") ? lex_integer(lexer) : label.low;
	}
	if (!lex_is(lexer, "}"))
		lex_expect(lexer, ",");
	return label;
}

static const struct type *parse_enum(struct tsdl *tsdl)
{
	const char *name = parse_optional_name(tsdl);
	struct lexer *lexer = &tsdl->lexer;
	struct label *labels = NULL;
	const struct type *kept;
	struct type type;

	if (lex_take(lexer, ":"))
		type = *parse_type(tsdl, NULL);
	else if (lex_is(lexer, "{"))
		type = *look_up(tsdl, ALIASES, pool_name(lexer->pool, "int"));
	else
		return look_up(tsdl, ENUMS, name);
	if (type.kind != TYPE_INTEGER)
		lex_fail(lexer, "an enum is made of an integer");
	lex_expect(lexer, "{");
	for (type.count = 0; lex_until(lexer, "}"); type.count++) {
		labels = grow(labels, type.count, sizeof(*labels));
		labels[type.count] =
			parse_label(tsdl, type.count ? labels[type.count - 1].high + 1 : 0);
		if (type.count == MAX_LABELS)
			lex_fail(lexer, "an enum has more than %d labels", MAX_LABELS);
	}
	type.labels = pool_copy(lexer->pool, labels, type.count * sizeof(*labels));
	type.is_character = false;
	free(labels);
	kept = keep(tsdl, &type);
	bind(tsdl, ENUMS, name, kept);
	return kept;
}

static const struct reference *parse_reference(struct tsdl *tsdl)
{
	const char *path = parse_dotted(tsdl);
	struct pool *pool = tsdl->lexer.pool;
	struct reference *reference;
	enum scope scope = 0;
	size_t count = 1;

	while (scope < NR_SCOPES && strncmp(path, scope_paths[scope], strlen(scope_paths[scope])))
		scope++;
	path += scope < NR_SCOPES ? strlen(scope_paths[scope]) : 0;
	tsdl->refers_to_header |= scope == SCOPE_EVENT_HEADER;
	for (const char *at = path; *at; at++)
		count += *at == '.';
	reference = pool_alloc(pool, sizeof(*reference) + count * sizeof(*reference->names));
	reference->scope = scope;
	while (reference->nr_names < count) {
		const size_t length = strcspn(path, ".");

		reference->names[reference->nr_names++] =
			pool_find_name(pool, path + (*path == '_'), length - (*path == '_'), true);
		path += length + 1;
	}
	return reference;
}

/* Takes any [LENGTH] after a declared name. */
static const struct type *parse_dimensions(struct tsdl *tsdl, const struct type *element,
					   unsigned int count)
{
	struct lexer *lexer = &tsdl->lexer;
	struct type type = {};
	uint64_t length = 0;

	if (!lex_take(lexer, "["))
		return element;
	if (lexer->kind == TOKEN_WORD)
		type.reference = parse_reference(tsdl);
	else
		length = lex_integer(lexer);
	if (length > UINT32_MAX || count == MAX_DIMENSIONS)
		lex_fail(lexer, "an array is too large");
	lex_expect(lexer, "]");
	element = parse_dimensions(tsdl, element, count + 1);
	type.kind = element->is_character && element->bits == 8 && element->align == 8 &&
				    element->kind == TYPE_INTEGER ?
			    TYPE_TEXT :
			    TYPE_ARRAY;
	type.count = length;
	type.element = element;
	type.align = element->align;
	type.depth = element->depth + 1;
	type.weight = element->weight + 1;
	return keep(tsdl, &type);
}

static struct member parse_declarator(struct tsdl *tsdl, const struct type *type, const char *name)
{
	name = name ?: lex_word(&tsdl->lexer);
	return (struct member){ name, parse_dimensions(tsdl, type, 0) };
}

static void parse_typedef(struct tsdl *tsdl)
{
	const char *name = NULL;
	const struct type *type = parse_type(tsdl, &name);

	do {
		const struct member declared = parse_declarator(tsdl, type, name);

		bind(tsdl, ALIASES, declared.name, declared.type);
		name = NULL;
	} while (lex_take(&tsdl->lexer, ","));
}

static bool parse_alias(struct tsdl *tsdl)
{
	struct lexer *lexer = &tsdl->lexer;
	const struct type *type;

	if (lex_take(lexer, "typedef")) {
		parse_typedef(tsdl);
	} else if (lex_take(lexer, "typealias")) {
		type = parse_dimensions(tsdl, parse_type(tsdl, NULL), 0);
		lex_expect(lexer, ":=");
		bind(tsdl, ALIASES, parse_alias_name(tsdl, NULL), type);
	} else {
		return false;
	}
	lex_expect(lexer, ";");
	return true;
}

static void add_member(struct tsdl *tsdl, struct type *type, struct member **members,
		       struct member member)
{
	/* It is there to let a field be called like a keyword. */
	if (*member.name == '_' && type->kind == TYPE_STRUCT)
		member.name = pool_name(tsdl->lexer.pool, member.name + 1);
	*members = grow(*members, type->count, sizeof(member));
	(*members)[type->count++] = member;
	type->depth = MAX(type->depth, member.type->depth + 1);
	type->weight += member.type->weight;
	if (type->kind == TYPE_STRUCT)
		type->align = MAX(type->align, member.type->align);
	if (type->count > MAX_MEMBERS)
		lex_fail(&tsdl->lexer, "a type has more than %d members", MAX_MEMBERS);
}

static void parse_members(struct tsdl *tsdl, struct type *type)
{
	const size_t scope = tsdl_enter_scope(tsdl);
	struct lexer *lexer = &tsdl->lexer;
	struct member *members = NULL;

	while (lex_until(lexer, "}")) {
		const struct type *base;
		const char *name = NULL;

		if (parse_alias(tsdl))
			continue;
		base = parse_type(tsdl, &name);
		if (!name && lex_take(lexer, ";"))
			continue;
		do {
			add_member(tsdl, type, &members, parse_declarator(tsdl, base, name));
			name = NULL;
		} while (lex_take(lexer, ","));
		lex_expect(lexer, ";");
	}
	type->members = pool_copy(lexer->pool, members, type->count * sizeof(*members));
	free(members);
	tsdl_leave_scope(tsdl, scope);
}

static const struct type *parse_struct(struct tsdl *tsdl)
{
	struct type type = { .kind = TYPE_STRUCT, .align = 1, .weight = 1 };
	const char *name = parse_optional_name(tsdl);
	struct lexer *lexer = &tsdl->lexer;
	const struct type *kept;

	if (!lex_take(lexer, "{"))
		return look_up(tsdl, STRUCTS, name);
	parse_members(tsdl, &type);
	if (lex_take(lexer, "align") && lex_expect(lexer, "(")) {
		const uint32_t align = check_align(tsdl, lex_integer(lexer));

		type.align = MAX(type.align, align);
		lex_expect(lexer, ")");
	}
	kept = keep(tsdl, &type);
	bind(tsdl, STRUCTS, name, kept);
	return kept;
}

static const struct type *parse_variant(struct tsdl *tsdl)
{
	struct type type = { .kind = TYPE_VARIANT, .align = 1, .weight = 1 };
	const char *name = parse_optional_name(tsdl);
	struct lexer *lexer = &tsdl->lexer;
	const struct reference *tag = NULL;
	const struct type *kept;

	if (lex_take(lexer, "<")) {
		tag = parse_reference(tsdl);
		lex_expect(lexer, ">");
	}
	if (!lex_take(lexer, "{")) {
		type = *look_up(tsdl, VARIANTS, name);
		type.reference = tag ?: type.reference;
		return keep(tsdl, &type);
	}
	parse_members(tsdl, &type);
	type.reference = tag;
	kept = keep(tsdl, &type);
	bind(tsdl, VARIANTS, name, kept);
	return kept;
}

/* An alias's name runs into the name that is declared with it, which then goes to @declared. */
static const struct type *parse_type(struct tsdl *tsdl, const char **declared)
{
	struct lexer *lexer = &tsdl->lexer;
	const struct type *type;

	if (++tsdl->depth > MAX_TYPE_DEPTH)
		lex_fail(lexer, "a type has more than %d levels", MAX_TYPE_DEPTH);
	lex_take(lexer, "const");
	if (lex_take(lexer, "integer"))
		type = parse_scalar(tsdl, TYPE_INTEGER);
	else if (lex_take(lexer, "floating_point"))
		type = parse_scalar(tsdl, TYPE_FLOAT);
	else if (lex_take(lexer, "string"))
		type = parse_string(tsdl);
	else if (lex_take(lexer, "enum"))
		type = parse_enum(tsdl);
	else if (lex_take(lexer, "struct"))
		type = parse_struct(tsdl);
	else if (lex_take(lexer, "variant"))
		type = parse_variant(tsdl);
	else
		type = look_up(tsdl, ALIASES, parse_alias_name(tsdl, declared));
	tsdl->depth--;
	return type;
}

bool tsdl_declaration(struct tsdl *tsdl)
{
	struct lexer *lexer = &tsdl->lexer;

	if (!lex_is(lexer, "struct") && !lex_is(lexer, "enum") && !lex_is(lexer, "variant"))
		return parse_alias(tsdl);
	parse_type(tsdl, NULL);
	lex_expect(lexer, ";");
	return true;
}
