#include "arch/stubs_x86_64.h"

#include "arch/instruction_length_x86_64.h"

/* What a stub keeps below the red zone. */
enum { SAVED_RAX = 0, SAVED_RCX = 8, SAVED_TARGET = 16, FRAME_BYTES = 24 };
enum { NO_EFFECT = 0x3e, OPERAND_SIZE = 0x66, ADDRESS_SIZE = 0x67, FS = 0x64, GS };
enum { ESCAPE = 0x0f, INDIRECT = 0xff, XBEGIN = 0xc7, FIELD = 0x38, REX = 0x40, REX_WIDE = 0x48 };
enum { WORD = sizeof(uint64_t), DISTANCE = sizeof(uint32_t) };

typedef enum { FIX_DISTANCE_TO_FILE, FIX_ADDRESS_IN_FILE, FIX_LOCK } FixKind;

typedef struct {
	uint32_t offset;
	FixKind kind;
} Fix;

Stubs *stubs_new(void)
{
	Stubs *stubs = g_new(Stubs, 1);
	*stubs = (Stubs){ g_byte_array_new(), g_array_new(FALSE, FALSE, sizeof(StubPoint)),
			  g_array_new(FALSE, FALSE, sizeof(Fix)), .red_zone = RED_ZONE_BYTES };
	return stubs;
}

void stubs_free(Stubs *stubs)
{
	g_byte_array_unref(stubs->code);
	g_array_unref(stubs->points);
	g_array_unref(stubs->fixes);
	g_free(stubs);
}

static void emit_bytes(Stubs *stubs, const uint8_t *bytes, size_t size)
{
	stubs->next.offset = stubs->code->len;
	g_array_append_val(stubs->points, stubs->next);
	g_byte_array_append(stubs->code, bytes, size);
	stubs->next.uses_stack = stubs->next.is_miss = false;
}

#define EMIT(stubs, ...)                                                                           \
	emit_bytes(stubs, (const uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))

static void append_distance(Stubs *stubs, uint32_t distance)
{
	g_byte_array_append(stubs->code, (const uint8_t *)&distance, sizeof distance);
}

static void append_data_operand(Stubs *stubs, size_t offset)
{
	append_distance(stubs, stubs->data_offset + offset - (stubs->code->len + DISTANCE));
}

static StubLink append_link(Stubs *stubs)
{
	append_distance(stubs, 0);
	return stubs->code->len - DISTANCE;
}

static void add_fix(Stubs *stubs, uint32_t offset, FixKind kind)
{
	g_array_append_vals(stubs->fixes, &(Fix){ offset, kind }, 1);
}

static void add_to_field(uint8_t *field, size_t size, uint64_t amount)
{
	uint64_t value = 0;
	memcpy(&value, field, size);
	value += amount;
	memcpy(field, &value, size);
}

void stubs_link(Stubs *stubs, StubLink link, uint32_t offset)
{
	add_to_field(stubs->code->data + link, DISTANCE, offset - (link + DISTANCE));
}

void stubs_link_to_file(Stubs *stubs, StubLink link, uint64_t address)
{
	stubs_link(stubs, link, (uint32_t)address);
	add_fix(stubs, link, FIX_DISTANCE_TO_FILE);
}

StubLink stubs_jump(Stubs *stubs, StubMeaning meaning)
{
	stubs->next = (StubPoint){ meaning };
	EMIT(stubs, JUMP_OPCODE);
	return append_link(stubs);
}

static void set_depth(Stubs *stubs, uint8_t depth)
{
	EMIT(stubs, 0x48, 0x8d, 0xa4, 0x24); /* lea rsp, [rsp + ...] */
	append_distance(stubs, stubs->next.depth - depth);
	stubs->next.depth = depth;
}

static void open_frame(Stubs *stubs)
{
	set_depth(stubs, stubs->red_zone + FRAME_BYTES);
	stubs->next.uses_stack = true;
	EMIT(stubs, 0x48, 0x89, 0x44, 0x24, SAVED_RAX); /* mov [rsp], rax */
}

/* pushf and popf would take five times as long. */
static void save_flags(Stubs *stubs)
{
	EMIT(stubs, 0x9f); /* lahf */
	stubs->next.rax_is_saved = true;
	EMIT(stubs, 0x0f, 0x90, 0xc0); /* seto al */
	stubs->next.flags_are_saved = true;
}

static void restore_flags_and_close_frame(Stubs *stubs)
{
	EMIT(stubs, 0x04, INT8_MAX); /* add al, 127, which overflows if it was 1 */
	EMIT(stubs, 0x9e); /* sahf */
	stubs->next.flags_are_saved = false;
	EMIT(stubs, 0x48, 0x8b, 0x44, 0x24, SAVED_RAX); /* mov rax, [rsp] */
	stubs->next.rax_is_saved = false;
	set_depth(stubs, 0);
}

void stubs_count(Stubs *stubs, uint32_t counter, bool keeps_flags, StubMeaning before,
		 StubMeaning after)
{
	stubs->next = (StubPoint){ before };
	if (keeps_flags) {
		open_frame(stubs);
		save_flags(stubs);
	}
	add_fix(stubs, stubs->code->len, FIX_LOCK);
	EMIT(stubs, NO_EFFECT, 0x48, 0xff, 0x05); /* inc qword ptr [rip + ...] */
	append_data_operand(stubs, offsetof(StubData, counters) + (size_t)counter * WORD);
	stubs->next.meaning = after;
	if (keeps_flags)
		restore_flags_and_close_frame(stubs);
}

/* For an instruction that was just written with the same last bytes as the original. */
static void move_relative_operand(Stubs *stubs, const Instruction *original)
{
	if (!original->displacement_offset)
		return;
	uint32_t end = stubs->code->len,
		 field = end - (original->size - original->displacement_offset);
	add_to_field(stubs->code->data + field, DISTANCE, original->address + original->size - end);
	add_fix(stubs, field, FIX_DISTANCE_TO_FILE);
}

/* Another instruction, with the operand of this indirect jump or call. */
static void emit_with_operand(Stubs *stubs, uint8_t opcode, uint8_t field,
			      const Instruction *original, const uint8_t *bytes)
{
	size_t prefixes = instruction_prefix_size(bytes, original->size);
	bool has_rex = prefixes && (bytes[prefixes - 1] & 0xf0) == REX;
	uint8_t segment = memchr(bytes, FS, prefixes)	? FS
			  : memchr(bytes, GS, prefixes) ? GS
							: NO_EFFECT;
	const uint8_t *modrm = bytes + prefixes + 1;
	EMIT(stubs, segment, REX_WIDE | (has_rex ? bytes[prefixes - 1] & 3 : 0), opcode,
	     (*modrm & ~FIELD) | field << 3);
	g_byte_array_append(stubs->code, modrm + 1, bytes + original->size - (modrm + 1));
	move_relative_operand(stubs, original);
}

static void land_short_jump(Stubs *stubs, uint32_t end_of_jump)
{
	stubs->code->data[end_of_jump - 1] = stubs->code->len - end_of_jump;
}

static void copy_indirect_jump(Stubs *stubs, const Instruction *jump, const uint8_t *bytes)
{
	open_frame(stubs);
	stubs->next.uses_stack = true;
	EMIT(stubs, 0x48, 0x89, 0x4c, 0x24, SAVED_RCX); /* mov [rsp + 8], rcx */
	emit_with_operand(stubs, 0x8b, 1, jump, bytes); /* mov rcx, ... */
	stubs->next.rcx_is_saved = stubs->next.uses_stack = true;
	EMIT(stubs, 0x48, 0x89, 0x4c, 0x24, SAVED_TARGET); /* mov [rsp + 16], rcx */
	save_flags(stubs);

	EMIT(stubs, 0x48, 0x2b, 0x0d); /* sub rcx, [start] */
	append_data_operand(stubs, offsetof(StubData, start));
	EMIT(stubs, 0x48, 0x3b, 0x0d); /* cmp rcx, [size] */
	append_data_operand(stubs, offsetof(StubData, size));
	EMIT(stubs, 0x73, 0); /* jae */
	uint32_t if_outside = stubs->code->len;
	EMIT(stubs, 0x48, 0xc1, 0xe1, 2); /* shl rcx, 2 */
	EMIT(stubs, 0x48, 0x03, 0x0d); /* add rcx, [table] */
	append_data_operand(stubs, offsetof(StubData, table));
	EMIT(stubs, 0x48, 0x63, 0x09); /* movsxd rcx, [rcx] */
	EMIT(stubs, 0xe3, 0); /* jrcxz */
	uint32_t if_missed = stubs->code->len;
	EMIT(stubs, 0x48, 0x03, 0x0d); /* add rcx, [base] */
	append_data_operand(stubs, offsetof(StubData, base));
	EMIT(stubs, 0x48, 0x89, 0x4c, 0x24, SAVED_TARGET); /* mov [rsp + 16], rcx */

	land_short_jump(stubs, if_outside);
	StubPoint leaving = stubs->next;
	uint32_t leave = stubs->code->len;
	EMIT(stubs, 0x48, 0x8b, 0x4c, 0x24, SAVED_RCX); /* mov rcx, [rsp + 8] */
	stubs->next.rcx_is_saved = false;
	restore_flags_and_close_frame(stubs);
	/* A signal's frame could overwrite the target now, but the thread is taken out first. */
	EMIT(stubs, 0xff, 0xa4, 0x24); /* jmp [rsp - ...] */
	append_distance(stubs, SAVED_TARGET - leaving.depth);

	land_short_jump(stubs, if_missed);
	stubs->next = leaving;
	EMIT(stubs, 0x48, 0x8b, 0x4c, 0x24, SAVED_TARGET); /* mov rcx, [rsp + 16] */
	stubs->next.is_miss = true;
	EMIT(stubs, TRAP_BYTE);
	EMIT(stubs, 0xeb, leave - (stubs->code->len + 2)); /* jmp */
}

static StubLink copy_call(Stubs *stubs, const Instruction *call, const uint8_t *bytes)
{
	if (!call->target) {
		emit_with_operand(stubs, INDIRECT, 6, call, bytes); /* push ... */
		stubs->next.depth = WORD;
		stubs->next.uses_stack = true;
		EMIT(stubs, 0x8f, 0x44, 0x24, -2 * WORD); /* pop [rsp - 16] */
		stubs->next.depth = 0;
	}
	EMIT(stubs, 0xff, 0x35); /* push [rip + ...] */
	StubLink to_return_address = append_link(stubs), to_callee = 0;
	stubs->next.depth = WORD;
	if (call->target) {
		EMIT(stubs, JUMP_OPCODE);
		to_callee = append_link(stubs);
	} else {
		EMIT(stubs, 0xff, 0x64, 0x24, -WORD); /* jmp [rsp - 8] */
	}
	uint64_t return_address = call->address + call->size;
	stubs_link(stubs, to_return_address, stubs->code->len);
	add_fix(stubs, stubs->code->len, FIX_ADDRESS_IN_FILE);
	g_byte_array_append(stubs->code, (const uint8_t *)&return_address, WORD);
	return to_callee;
}

static StubLink copy_branch(Stubs *stubs, const Instruction *branch, const uint8_t *bytes)
{
	size_t prefixes = instruction_prefix_size(bytes, branch->size);
	uint8_t opcode = bytes[prefixes + (bytes[prefixes] == ESCAPE)];
	if (opcode >> 4 != 0xe) {
		EMIT(stubs, ESCAPE, 0x80 | (opcode & 0xf)); /* the long form of the same */
		return append_link(stubs);
	}
	/* loop and jrcxz have no long form. */
	EMIT(stubs, memchr(bytes, ADDRESS_SIZE, prefixes) ? ADDRESS_SIZE : NO_EFFECT, opcode, 2);
	stubs->next.meaning = (StubMeaning){ branch->address + branch->size };
	EMIT(stubs, 0xeb, 1 + DISTANCE); /* jmp over the next */
	return stubs_jump(stubs, (StubMeaning){ branch->target });
}

StubLink stubs_copy(Stubs *stubs, const Instruction *instruction, const uint8_t *bytes)
{
	stubs->next = (StubPoint){ { instruction->address, .is_counted = true } };
	if (instruction->flow == FLOW_CALL)
		return copy_call(stubs, instruction, bytes);
	if (instruction->flow == FLOW_BRANCH)
		return copy_branch(stubs, instruction, bytes);
	if (instruction->target)
		return stubs_jump(stubs, stubs->next.meaning);
	if (instruction->flow == FLOW_JUMP) {
		copy_indirect_jump(stubs, instruction, bytes);
	} else {
		emit_bytes(stubs, bytes, instruction->size);
		move_relative_operand(stubs, instruction);
	}
	return 0;
}

bool stubs_can_copy(const Instruction *instruction, const uint8_t *bytes)
{
	if (!instruction_transfers(instruction))
		return true;
	size_t prefixes = instruction_prefix_size(bytes, instruction->size);
	if (instruction->target)
		return bytes[prefixes] != XBEGIN;
	/* A jump's stub moves the stack pointer first, and a call's overwrites what is below it. */
	const char *stack_operand = instruction->flow == FLOW_JUMP ? "rsp" : "rsp -";
	bool is_near = bytes[prefixes] == INDIRECT && !(bytes[prefixes + 1] & 8);
	return is_near && !memchr(bytes, ADDRESS_SIZE, prefixes) &&
	       !memchr(bytes, OPERAND_SIZE, prefixes) &&
	       !strstr(instruction->operands, stack_operand);
}

/* By name, because capstone's lists of flags have gaps. */
FlagUse stubs_flag_use(const Instruction *instruction)
{
	static const char *const overwriting[] = { "add",  "and",     "cmp",	 "comisd", "comiss",
						   "dec",  "inc",     "neg",	 "or",	   "sub",
						   "test", "ucomisd", "ucomiss", "xor",	   NULL };
	static const char *const indifferent[] = { "addsd", "addss", "bswap",	"cdq",	 "cdqe",
						   "cqo",   "div",   "endbr64", "idiv",	 "imul",
						   "lea",   "mul",   "mulsd",	"mulss", "nop",
						   "not",   "pop",   "push",	"pxor",	 "rol",
						   "ror",   "sar",   "shl",	"shr",	 "subsd",
						   "subss", "xchg",  NULL };
	const char *name = instruction->mnemonic;
	if (g_strv_contains(overwriting, name))
		return FLAGS_OVERWRITTEN;
	bool is_vector = name[0] == 'v' && instruction->flow == FLOW_NEXT;
	return is_vector || g_str_has_prefix(name, "mov") || g_strv_contains(indifferent, name)
		       ? FLAGS_UNUSED
		       : FLAGS_MAY_BE_READ;
}

uint8_t *stubs_fixed(const Stubs *stubs, uint32_t from, StubSetting setting)
{
	uint8_t *code = g_memdup2(stubs->code->data + from, stubs->code->len - from);
	/* Fixes are out of order only among those of one batch of code. */
	for (guint i = stubs->fixes->len; i--;) {
		const Fix *fix = &g_array_index(stubs->fixes, Fix, i);
		if (fix->offset < from)
			break;
		uint8_t *field = code + (fix->offset - from);
		if (fix->kind == FIX_DISTANCE_TO_FILE)
			add_to_field(field, DISTANCE, setting.bias - setting.base);
		else if (fix->kind == FIX_ADDRESS_IN_FILE)
			add_to_field(field, WORD, setting.bias);
		else if (setting.is_shared)
			*field = LOCK_PREFIX;
	}
	return code;
}

const StubPoint *stubs_point_at(const Stubs *stubs, uint64_t offset)
{
	if (offset >= stubs->code->len)
		return NULL;
	const StubPoint *points = &g_array_index(stubs->points, StubPoint, 0);
	return &points[count_leading(i, stubs->points->len, points[i].offset <= offset) - 1];
}

static uint64_t flags_restored(uint64_t flags, uint64_t rax)
{
	enum { LOADED_BY_LAHF = 0xd5, OVERFLOW = 0x800 };
	uint8_t al = rax, ah = rax >> 8;
	bool overflowed = al == 1 || al == 1 + INT8_MAX;
	return (flags & ~(LOADED_BY_LAHF | OVERFLOW)) | (ah & LOADED_BY_LAHF) |
	       (overflowed ? OVERFLOW : 0);
}

bool stub_point_undo(const StubPoint *point, PtraceRegisters *registers, const WordAccess *memory)
{
	uint64_t rax = registers->rax, rcx = registers->rcx, frame = registers->rsp;
	if ((point->rax_is_saved && !memory->read(memory->context, frame + SAVED_RAX, &rax)) ||
	    (point->rcx_is_saved && !memory->read(memory->context, frame + SAVED_RCX, &rcx)))
		return false;
	if (point->flags_are_saved)
		registers->eflags = flags_restored(registers->eflags, registers->rax);
	registers->rax = rax;
	registers->rcx = rcx;
	registers->rsp += point->depth;
	return true;
}

uint64_t stub_missed_target(const PtraceRegisters *registers)
{
	return registers->rcx;
}
