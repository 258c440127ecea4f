/* libunwind's own cache confuses a pc with an equal return address, and its unw_step guesses where
 * it has no table. So each row is fetched once, kept in its AddressFacts, and applied to a fresh
 * cursor. */
#include "unwind/cfi_step.h"

#include <dwarf.h>
#include <libunwind.h>

#include "unwind/address_facts.h"
#include "unwind/cfi_record.h"

/* Not canonical, so no stack can be there. */
#define RECORD_ADDRESS UINT64_C(0x4000000000000000)

/* Exported, but declared in no installed header. */
int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t ip, unw_dyn_info_t *,
				       unw_proc_info_t *, int need_unwind_info, void *context);

typedef struct {
	const FrameWalk *walk;
	const Cursor *frame;
	AddressFacts *facts;
	GByteArray *record; /* written when libunwind first reads it */
	StepResult failure;
	Register missing;
	bool has_read_stack;
} Context;

/* libunwind 1.6 put a word before the union of unw_dyn_info_t, and kept its soname. This is how
 * many the installed one has there, or -1 if neither works. */
static int words_before_table;

static int find_entry(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info, int need_rules,
		      void *argument)
{
	Range code = ((Context *)argument)->facts->entry.code;
	/* In this format the row's start counts from start_ip, and its FDE from segbase. */
	unw_dyn_remote_table_info_t index = { .segbase = RECORD_ADDRESS,
					      .table_data = RECORD_ADDRESS,
					      .table_len = CFI_INDEX_BYTES / sizeof(unw_word_t) };
	unw_dyn_info_t table[2] = { { .start_ip = code.address,
				      .end_ip = code.address + code.size,
				      .format = UNW_INFO_FORMAT_IP_OFFSET } };
	size_t header_bytes = offsetof(unw_dyn_info_t, format) + sizeof(unw_word_t);
	memcpy((char *)table + header_bytes + words_before_table * sizeof(unw_word_t), &index,
	       sizeof index);
	if (!range_contains(code, ip))
		return -UNW_ESTOPUNWIND;
	return UNW_OBJ(dwarf_search_unwind_table)(space, ip, table, info, need_rules, argument);
}

static void release_entry(unw_addr_space_t space, unw_proc_info_t *info, void *argument)
{
}

static int no_dynamic_entries(unw_addr_space_t space, unw_word_t *address, void *argument)
{
	return -UNW_ENOINFO;
}

static int read_record(Context *context, uint64_t offset, unw_word_t *word)
{
	if (!context->record)
		context->record = cfi_record_new(&context->facts->entry);
	if (offset + sizeof(*word) > context->record->len)
		return -UNW_EINVAL;
	memcpy(word, context->record->data + offset, sizeof(*word));
	return 0;
}

static int read_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *word, int write,
		       void *argument)
{
	Context *context = argument;
	*word = 0;
	if (address - RECORD_ADDRESS < UINT32_MAX)
		return read_record(context, address - RECORD_ADDRESS, word);
	context->has_read_stack = true;
	if (read_stack_word(context->walk, address, word))
		return 0;
	context->failure = END_UNREADABLE_STACK;
	return -UNW_EINVAL;
}

static int read_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
			 void *argument)
{
	Context *context = argument;
	const Cursor *frame = context->frame;
	if (number < 0 || number >= REGISTER_COUNT)
		return -UNW_EBADREG;
	if (!register_is_known(&frame->registers, number)) {
		context->failure = END_UNKNOWN_REGISTER;
		context->missing = number;
		return -UNW_EBADREG;
	}
	*value = number == REGISTER_PC ? frame->address : frame->registers.values[number];
	return 0;
}

static int no_float_register(unw_addr_space_t space, unw_regnum_t number, unw_fpreg_t *value,
			     int write, void *argument)
{
	return -UNW_EBADREG;
}

/* It holds no state, as its cache is off, so one serves every image and thread. */
static unw_addr_space_t shared_space(void)
{
	/* The second is room for what a later libunwind may read. */
	static unw_accessors_t accessors[2] = { {
		.find_proc_info = find_entry,
		.put_unwind_info = release_entry,
		.get_dyn_info_list_addr = no_dynamic_entries,
		.access_mem = read_memory,
		.access_reg = read_register,
		.access_fpreg = no_float_register,
	} };
	static unw_addr_space_t space;
	if (g_once_init_enter(&space)) {
		unw_addr_space_t created = unw_create_addr_space(accessors, 0);
		unw_set_caching_policy(created, UNW_CACHE_NONE);
		g_once_init_leave(&space, created);
	}
	return space;
}

static int keep_if_covering(void *argument, void *rule, size_t size, unw_word_t start,
			    unw_word_t end)
{
	AddressFacts *facts = argument;
	if (!facts->rule && start <= facts->address && facts->address < end)
		facts->rule = g_bytes_new(rule, size);
	return facts->rule ? -UNW_ESTOPUNWIND : 0;
}

static bool fetch_rule(Context *context)
{
	AddressFacts *facts = context->facts;
	unw_cursor_t cursor;
	if (facts->has_rule == FINDING_NOT_SOUGHT && cfi_is_safe(&facts->entry) &&
	    unw_init_remote(&cursor, shared_space(), context) == 0)
		unw_reg_states_iterate(&cursor, keep_if_covering, facts);
	facts->has_rule = facts->rule ? FINDING_YES : FINDING_NO;
	return facts->rule;
}

/* libunwind takes the CFA for the caller's sp, even where longjmp and setcontext say otherwise. */
static bool correct_sp(Context *context, unw_cursor_t *cursor, uint64_t *sp)
{
	unw_save_loc_t saved;
	if (unw_get_save_loc(cursor, UNW_REG_SP, &saved) != 0)
		return true;
	if (saved.type == UNW_SLT_REG && saved.u.regnum != UNW_REG_SP)
		return read_register(NULL, saved.u.regnum, sp, 0, context) == 0;
	if (saved.type == UNW_SLT_MEMORY && saved.u.addr != *sp)
		return read_memory(NULL, saved.u.addr, sp, 0, context) == 0;
	return true;
}

/* In an epilogue the rules still point at slots that have been popped, and a perf event copies
 * nothing below sp. */
static bool recover_register(Context *context, unw_cursor_t *cursor, Register number,
			     uint64_t *value)
{
	if (unw_get_reg(cursor, number, value) == 0)
		return true;
	unw_save_loc_t saved;
	return !context->frame->in_call && unw_get_save_loc(cursor, number, &saved) == 0 &&
	       saved.type == UNW_SLT_MEMORY &&
	       cursor_sp(context->frame) - saved.u.addr <= RED_ZONE_BYTES &&
	       read_register(NULL, number, value, 0, context) == 0;
}

static StepResult apply_rule(Context *context, Cursor *caller)
{
	unw_cursor_t cursor;
	void *rule = (void *)g_bytes_get_data(context->facts->rule, NULL);
	if (unw_init_remote(&cursor, shared_space(), context) < 0 ||
	    unw_apply_reg_state(&cursor, rule) < 0)
		return context->failure;

	/* A root's rule leaves the return address undefined. A zero on the stack is no root. */
	unw_word_t value;
	if (!context->has_read_stack && unw_get_reg(&cursor, UNW_REG_IP, &value) == 0 && !value)
		return END_ROOT;

	*caller = (Cursor){ .in_call = !context->facts->entry.is_signal_trampoline };
	/* Scratch registers too: a caller whose rule uses one knows that its callee keeps it. */
	for (Register number = 0; number < REGISTER_PC; number++)
		if (number != REGISTER_RETURN && recover_register(context, &cursor, number, &value))
			register_set(&caller->registers, number, value);
	if (unw_get_reg(&cursor, UNW_REG_IP, &value) == 0)
		register_set(&caller->registers, REGISTER_PC, without_signature(value));
	bool has_sp = correct_sp(context, &cursor, &caller->registers.values[REGISTER_SP]);
	return has_sp ? STEPPED : context->failure;
}

/* Steps out of a function that has just been called. */
static bool passes_trial(void)
{
	static const uint8_t rules[] = { DW_CFA_def_cfa, REGISTER_SP, WORD_BYTES,
					 DW_CFA_offset | REGISTER_RETURN, 1 };
	const uint64_t sp = 0x8000, pc = 0x1000, return_address = 0x2000;
	Snapshot snapshot = { .stack_address = sp,
			      .stack = (const uint8_t *)&return_address,
			      .stack_size = WORD_BYTES };
	Cursor frame = { .registers.known = UINT64_MAX, .address = pc }, caller = { 0 };
	register_set(&frame.registers, REGISTER_SP, sp);
	AddressFacts facts = { pc,
			       true,
			       { { pc, 1 },
				 1,
				 -WORD_BYTES,
				 REGISTER_RETURN,
				 .initial_program = { rules, sizeof rules },
				 .program = { rules, 0 } } };
	Context context = { &(FrameWalk){ &snapshot }, &frame, &facts,
			    .failure = END_BAD_UNWIND_INFO };
	bool passes = fetch_rule(&context) && apply_rule(&context, &caller) == STEPPED &&
		      cursor_pc(&caller) == return_address && cursor_sp(&caller) == sp + WORD_BYTES;
	g_bytes_unref(facts.rule);
	g_clear_pointer(&context.record, g_byte_array_unref);
	return passes;
}

bool cfi_step_works(void)
{
	static gsize is_tried;
	if (g_once_init_enter(&is_tried)) {
		for (words_before_table = 1; words_before_table >= 0 && !passes_trial();)
			words_before_table--;
		g_once_init_leave(&is_tried, true);
	}
	return words_before_table >= 0;
}

StepResult step_by_cfi(const FrameWalk *walk, const Cursor *frame, Cursor *caller,
		       Register *missing)
{
	Context context = { walk, frame, address_facts(frame->image, frame->address),
			    .failure = END_BAD_UNWIND_INFO };
	if (!context.facts->has_entry)
		return END_NO_UNWIND_INFO;
	StepResult step = cfi_step_works() && fetch_rule(&context) ? apply_rule(&context, caller)
								   : END_BAD_UNWIND_INFO;
	if (context.record) {
		*walk->work += context.record->len;
		g_byte_array_unref(context.record);
	}
	*missing = context.missing;
	return step;
}
