// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * LLVM knows LSE, pointer authentication, SVE and SME, and Capstone 4 none of them. Both
 * are large, so neither is linked, and the few declarations that we need are repeated here.
 */
#include <dlfcn.h>
#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/disassembler.h"
#include "analysis/op.h"
#include "base/array.h"
#include "base/message.h"

#define OLDEST_LLVM 14
#define NEWEST_LLVM 40
/* Later versions have "+all". */
#define LLVM_14_FEATURES                                                                         \
	"+v8.8a,+sve2,+sve2-aes,+sve2-sha3,+sve2-sm4,+sve2-bitperm,+sme,+sme-f64,+sme-i64,+mte," \
	"+mops,+crypto,+sha3,+sm4,+fp16fml,+f32mm,+f64mm,+rand,+ls64,+tme"

#define CS_ARCH_ARM64 1
#define OLDEST_CAPSTONE 4
#define NEWEST_CAPSTONE 5
/* Of the mnemonic in a cs_insn. The operands follow it. */
#define CS_MNEMONIC_OFFSET(version) ((version) == 4 ? 34 : 42)
#define CS_MNEMONIC_SIZE 32

#define LINE_SIZE sizeof(((struct disassembly *)0)->operands)

typedef void llvm_initialize_fn(void);
typedef void *llvm_create_fn(const char *triple, const char *cpu, const char *features, void *info,
			     int tag_type, void *get_operand, void *look_up_symbol);

static struct {
	void *context;
	size_t (*disassemble)(void *context, uint8_t *bytes, uint64_t size, uint64_t pc, char *text,
			      size_t room);
} llvm;

static struct {
	int version;
	size_t handle;
	size_t (*disassemble)(size_t handle, const uint8_t *bytes, size_t size, uint64_t pc,
			      size_t count, char **instructions);
	void (*free)(char *instructions, size_t count);
} capstone;

static bool start_llvm(const char *name, int version)
{
	static const char *const initializers[] = { "LLVMInitializeAArch64TargetInfo",
						    "LLVMInitializeAArch64TargetMC",
						    "LLVMInitializeAArch64Disassembler" };
	void *library = dlopen(name, RTLD_LAZY);
	llvm_create_fn *create;

	if (!library)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(initializers); i++) {
		llvm_initialize_fn *initialize = dlsym(library, initializers[i]);

		if (!initialize)
			return false;
		initialize();
	}
	create = dlsym(library, "LLVMCreateDisasmCPUFeatures");
	llvm.disassemble = dlsym(library, "LLVMDisasmInstruction");
	if (create && llvm.disassemble)
		llvm.context =
			create("aarch64-linux-gnu", "", version == 14 ? LLVM_14_FEATURES : "+all",
			       NULL, 0, NULL, NULL);
	return llvm.context;
}

static bool load_llvm(void)
{
	char name[32];

	for (int version = NEWEST_LLVM; version >= OLDEST_LLVM; version--) {
		snprintf(name, sizeof(name), version >= 18 ? "libLLVM.so.%d.1" : "libLLVM-%d.so.1",
			 version);
		if (start_llvm(name, version))
			return true;
		snprintf(name, sizeof(name), "libLLVM-%d.so", version);
		if (start_llvm(name, version))
			return true;
	}
	return false;
}

static bool load_capstone(void)
{
	int (*start)(int architecture, int mode, size_t *handle);
	char name[32];

	for (int version = NEWEST_CAPSTONE; version >= OLDEST_CAPSTONE; version--) {
		void *library;

		snprintf(name, sizeof(name), "libcapstone.so.%d", version);
		library = dlopen(name, RTLD_LAZY);
		if (!library)
			continue;
		start = dlsym(library, "cs_open");
		capstone.disassemble = dlsym(library, "cs_disasm");
		capstone.free = dlsym(library, "cs_free");
		if (start && capstone.disassemble && capstone.free &&
		    !start(CS_ARCH_ARM64, 0, &capstone.handle)) {
			capstone.version = version;
			return true;
		}
	}
	return false;
}

static void load(void)
{
	const char *choice = getenv("KTAPE_DISASSEMBLER") ?: "";

	if (!strcmp(choice, "none") || (strcmp(choice, "capstone") && load_llvm()) ||
	    (strcmp(choice, "llvm") && load_capstone()))
		return;
	say("found no disassembler, so instructions have only their class; install LLVM's library (Debian's libllvm15) or Capstone's");
}

static bool print_line(uint32_t opcode, char line[LINE_SIZE])
{
	uint32_t word = htole32(opcode);
	const char *mnemonic;
	char *instruction;

	if (llvm.context)
		return llvm.disassemble(llvm.context, (uint8_t *)&word, sizeof(word), 0, line,
					LINE_SIZE);
	if (!capstone.version || !capstone.disassemble(capstone.handle, (uint8_t *)&word,
						       sizeof(word), 0, 1, &instruction))
		return false;
	mnemonic = instruction + CS_MNEMONIC_OFFSET(capstone.version);
	snprintf(line, LINE_SIZE, "%s %s", mnemonic, mnemonic + CS_MNEMONIC_SIZE);
	capstone.free(instruction, 1);
	return true;
}

void disassemble(uint32_t opcode, struct disassembly *text)
{
	static bool is_loaded;
	char line[LINE_SIZE], *cut;
	uint64_t target;
	struct op op;

	if (!is_loaded)
		load();
	is_loaded = true;
	op_decode(&op, opcode);
	*text = (struct disassembly){};
	text->is_known = print_line(opcode, line) &&
			 sscanf(line, " %31s %159[^\n]", text->mnemonic, text->operands) > 0;
	if (!text->is_known) {
		snprintf(text->mnemonic, sizeof(text->mnemonic), ".inst");
		snprintf(text->operands, sizeof(text->operands), "0x%08x (%s) ", opcode,
			 op_class_name(op.class));
	}
	while ((cut = strchr(text->operands, '\t')))
		*cut = ' ';
	cut = strrchr(text->operands, ' ');
	if (op_target(&op, 0, &target))
		*(cut ? cut + 1 : text->operands) = '\0';
	else if (!text->is_known)
		*cut = '\0';
}
