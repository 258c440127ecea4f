#include "count/entries.h"

#include <inttypes.h>

#include "count/tracer.h"
#include "image/landing_pads.h"
#include "image/plt.h"
#include "image/unwind_table.h"

/* Looks at the code from `address` on, which is in `bytes`; returns how much of it to skip. */
typedef size_t (*Scanner)(Plan *plan, uint64_t address, const uint8_t *bytes, size_t size,
			  void *context);

static void scan_code(Plan *plan, Scanner scanner, void *context)
{
	size_t count;
	const Segment *segments = image_segments(plan->image, &count);
	for (const Segment *segment = segments; segment < segments + count; segment++) {
		if (segment->type != PT_LOAD || !(segment->flags & PF_X))
			continue;
		const uint8_t *bytes =
			image_bytes(plan->image, segment->address, segment->file_size);
		for (size_t at = 0; bytes && at < segment->file_size;)
			at += scanner(plan, segment->address + at, bytes + at,
				      segment->file_size - at, context);
	}
}

static void add_inner_entry(Plan *plan, uint64_t address)
{
	PlannedFunction *function = plan_function_at(plan, address);
	if (!function || function->code.address == address)
		return;
	if (plan_sweep_agrees(plan, function, address))
		plan_add_site(plan, address);
	else
		warnings_add(plan->run->warnings, WARNING_NOT_COUNTED,
			     "Other code may enter at %s+0x%" PRIx64 ", which cannot take a trap; "
			     "if it does, the counts from there on are too low.",
			     image_name(plan->image), address);
}

/* Where these bytes would lead if they were a direct jump, branch or call; else 0. */
static uint64_t apparent_target(uint64_t address, const uint8_t *bytes, size_t size)
{
	if (size >= 2 && (bytes[0] == 0xeb || bytes[0] >> 4 == 7))
		return address + 2 + (int8_t)bytes[1];
	size_t length = bytes[0] == 0xe8 || bytes[0] == 0xe9		      ? 5
			: size >= 2 && bytes[0] == 0x0f && bytes[1] >> 4 == 8 ? 6
									      : 0;
	if (!length || size < length)
		return 0;
	int32_t distance;
	memcpy(&distance, bytes + length - sizeof distance, sizeof distance);
	return address + length + distance;
}

/* Decoding a whole file would take seconds, so only functions with suspicious bytes are decoded. */
static size_t scan_for_jumps(Plan *plan, uint64_t address, const uint8_t *bytes, size_t size,
			     void *context)
{
	uint64_t target = apparent_target(address, bytes, size);
	const PlannedFunction *entered = target ? plan_function_at(plan, target) : NULL;
	if (!entered || entered->code.address == target)
		return 1;
	const PlannedFunction *counted = plan_function_at(plan, address);
	if (counted)
		return range_end(counted->code) - address;
	Range source;
	if (!image_function_at(plan->image, address, &source))
		return 1;
	Instruction instruction;
	for (Range rest = source; image_next_instruction(plan->image, &rest, &instruction);)
		if (instruction.target && !plan_function_at(plan, instruction.address))
			add_inner_entry(plan, instruction.target);
	return range_end(source) - address;
}

static void add_landing_pads(Plan *plan, const PlannedFunction *function)
{
	UnwindEntry entry;
	if (!image_unwind_entry(plan->image, function->code.address, &entry) ||
	    !entry.handler_table)
		return;
	const Segment *segment = image_segment_at(plan->image, entry.handler_table);
	const uint8_t *bytes =
		segment ? image_bytes(plan->image, segment->address, segment->file_size) : NULL;
	uint64_t offset = segment ? entry.handler_table - segment->address : 0;
	g_autoptr(GArray) pads = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	if (!bytes || offset >= segment->file_size ||
	    !read_landing_pads(bytes + offset, segment->file_size - offset, entry.handler_table,
			       entry.code.address, pads))
		warnings_add(plan->run->warnings, WARNING_NOT_COUNTED,
			     "Some exception tables of %s cannot be read, so the counts of its "
			     "handlers may be too low.",
			     image_name(plan->image));
	for (guint i = 0; i < pads->len; i++)
		plan_add_entry(plan, g_array_index(pads, uint64_t, i));
}

void add_entry_sites(Plan *plan)
{
	if (!plan->functions->len)
		return;
	for_each (PlannedFunction, function, plan->functions) {
		plan_add_site(plan, function->code.address);
		add_landing_pads(plan, function);
	}
	size_t count;
	const Symbol *symbols = image_symbols(plan->image, &count);
	for (size_t i = 0; i < count; i++)
		if (symbols[i].is_function && !symbol_is_label(plan->image, &symbols[i]))
			add_inner_entry(plan, symbols[i].address);
	scan_code(plan, scan_for_jumps, NULL);
}

static TrapSite *watch(Plan *plan, uint64_t address)
{
	TrapSite *site = plan_add_site(plan, address);
	if (site)
		site->is_watched = true;
	return site;
}

static bool is_watched_number(uint64_t number)
{
	Change change = syscall_traits((long)number)->changes;
	return change == CHANGES_SIGNALS || change == CHANGES_AFFINITY ||
	       may_conflict((long)number);
}

/* A move of a constant to a register. The opcode is this plus the register's encoding. */
enum { MOVE_TO_REGISTER = 0xb8, MOVE_TO_EDI = 0xbf, MOVE_BYTES = 5 };

static bool moves_watched_number(const uint8_t *move)
{
	uint32_t number;
	memcpy(&number, move + 1, sizeof number);
	return (*move & ~7) == MOVE_TO_REGISTER && is_watched_number(number);
}

static bool loads_watched_number(const uint8_t *bytes, size_t size)
{
	for (size_t at = 0; at + MOVE_BYTES <= size; at++)
		if (moves_watched_number(bytes + at))
			return true;
	return false;
}

/* A call whose number comes from another register is watched too, and judged when it is made. */
static void watch_calls_in(Plan *plan, Range code)
{
	bool may_be_watched = false;
	Instruction instruction;
	while (image_next_instruction(plan->image, &code, &instruction)) {
		if (g_str_has_prefix(instruction.operands, "eax, ")) {
			const char *source = instruction.operands + strlen("eax, ");
			may_be_watched = !g_ascii_isdigit(*source) ||
					 is_watched_number(g_ascii_strtoull(source, NULL, 0));
		}
		if (instruction.flow == FLOW_SYSCALL && may_be_watched)
			watch(plan, instruction.address);
	}
}

static size_t scan_for_calls(Plan *plan, uint64_t address, const uint8_t *bytes, size_t size,
			     void *context)
{
	const uint8_t *found = memmem(bytes, size, "\x0f\x05", 2);
	if (found != bytes)
		return found ? (size_t)(found - bytes) : size;
	Range code;
	if (!image_function_at(plan->image, address, &code))
		return 1;
	if (loads_watched_number(image_bytes(plan->image, code.address, code.size), code.size))
		watch_calls_in(plan, code);
	return range_end(code) - address;
}

void add_watch_sites(Plan *plan)
{
	const Symbol *hook = image_symbol_named(plan->image, "_dl_debug_state");
	TrapSite *site = hook && hook->is_function ? watch(plan, hook->address) : NULL;
	if (site)
		site->is_loader_hook = true;
	scan_code(plan, scan_for_calls, NULL);
}

typedef struct {
	GHashTable *tried; /* where earlier calls have led, as naming a callee takes a search */
	bool is_found;
} SyscallSearch;

static bool next_call_is_of_syscall(Image *image, uint64_t address, GHashTable *tried)
{
	enum { MOST_BYTES_TO_CALL = 64 };
	Instruction at = { .flow = FLOW_NEXT };
	Range rest = { address, MOST_BYTES_TO_CALL };
	while (at.flow == FLOW_NEXT && image_next_instruction(image, &rest, &at))
		;
	return (at.flow == FLOW_CALL || at.flow == FLOW_JUMP) &&
	       g_hash_table_add(tried, GSIZE_TO_POINTER(at.target ?: at.memory_operand)) &&
	       !g_strcmp0(image_callee_of(image, &at), "syscall");
}

static size_t scan_for_syscall_function(Plan *plan, uint64_t address, const uint8_t *bytes,
					size_t size, void *context)
{
	SyscallSearch *search = context;
	const uint8_t *found = memchr(bytes, MOVE_TO_EDI, size);
	if (found != bytes)
		return found ? (size_t)(found - bytes) : size;
	if (size < MOVE_BYTES || !moves_watched_number(bytes) ||
	    !next_call_is_of_syscall(plan->image, address, search->tried))
		return 1;
	search->is_found = true;
	return size;
}

bool needs_syscall_function_watched(Plan *plan)
{
	if (!image_links_to(plan->image, "syscall"))
		return false;
	g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
	SyscallSearch search = { tried };
	scan_code(plan, scan_for_syscall_function, &search);
	return search.is_found;
}

void watch_syscall_function(Plan *plan)
{
	const Symbol *function = image_symbol_named(plan->image, "syscall");
	Range code = function && function->is_function
			     ? (Range){ function->address, function->size }
			     : (Range){ 0 };
	for (Instruction instruction; image_next_instruction(plan->image, &code, &instruction);)
		if (instruction.flow == FLOW_SYSCALL)
			watch(plan, instruction.address);
}

bool watch_signal_return(Plan *plan, uint64_t address)
{
	enum { MAX_TRAMPOLINE_BYTES = 32 };
	Instruction instruction = { .flow = FLOW_NEXT };
	Range rest = { address, MAX_TRAMPOLINE_BYTES };
	while (instruction.flow == FLOW_NEXT && !instruction.is_opaque &&
	       image_next_instruction(plan->image, &rest, &instruction))
		;
	return instruction.flow == FLOW_SYSCALL && watch(plan, instruction.address);
}
