/* The code that V8's compilers have made. */
#include "runtime/v8/v8.h"

#include "runtime/address_table.h"

enum { CODE_ALIGNMENT = 16, MOST_CODE_BYTES = 512 << 10, CODE_OF_INSTRUCTIONS = 8, KIND_MASK = 15 };
enum { MAPS_SPAN = 16 << 20, INLINING_BYTES = 16 };
enum { WIDE, EXTRA_WIDE };

/* Most words of code would be wild pointers, and each such read holds the process's memory map. */
static bool is_instructions_map(V8 *v8, uint64_t word, uint64_t any_map)
{
	if (word == v8->instructions_map)
		return word;
	if (!is_object(word) || !any_map || word - any_map + MAPS_SPAN > 2 * MAPS_SPAN ||
	    v8_type(v8, word) != v8->is.type_map ||
	    peek16(v8->memory, word - 1 + v8->is.instance_type) != v8->is.type_instructions)
		return false;
	v8->instructions_map = word;
	return true;
}

static Code read_code(const V8 *v8, uint64_t start, uint64_t pc)
{
	const V8Version *version = v8->version;
	uint64_t object = version->has_code_apart
				  ? v8_as(v8, peek(v8->memory, start + CODE_OF_INSTRUCTIONS),
					  v8->is.type_code)
				  : start + 1;
	int32_t tier = (int32_t)(v8_word(v8, object, version->code_flags) & KIND_MASK) -
		       v8->is.baseline_kind;
	Code code = {
		tier >= 0 && tier <= CODE_TURBOFAN - CODE_BASELINE ? CODE_BASELINE + tier
								   : CODE_STUB,
		{ start + version->instructions_start,
		  (uint32_t)v8_word(v8, object, version->code_size) },
		v8_word(v8, object, version->code_details),
		v8_word(v8, object, version->code_positions),
	};
	return range_contains(code.instructions, pc) ? code : (Code){ CODE_NONE };
}

/* Nothing leads from a pc to its code, so we look back for the header. */
Code code_at(V8 *v8, uint64_t pc, uint64_t any_map)
{
	uint64_t start = recall_address(v8->code_starts, pc);
	Code code = start && is_instructions_map(v8, peek(v8->memory, start), any_map)
			    ? read_code(v8, start, pc)
			    : (Code){ CODE_NONE };
	if (code.kind || (!any_map && !v8->instructions_map))
		return code;
	uint64_t word;
	for (start = pc - pc % CODE_ALIGNMENT;
	     pc - start < MOST_CODE_BYTES && memory_read(v8->memory, start, &word, sizeof word);
	     start -= CODE_ALIGNMENT)
		if (is_instructions_map(v8, word, any_map)) {
			remember_address(v8->code_starts, pc, start);
			return read_code(v8, start, pc);
		}
	return code;
}

/* The table has the length of the prologue, and then of the code for each bytecode. */
int64_t bytecode_in_baseline(const V8 *v8, const Code *code, uint64_t bytecodes, uint64_t offset)
{
	Range lengths = v8_bytes(v8, code->positions);
	uint64_t first = bytecodes - 1 + v8->is.bytecodes_data, at = first,
		 end = v8_take_number(v8, &lengths);
	if (offset < end)
		return -1;
	while (lengths.size) {
		end += v8_take_number(v8, &lengths);
		if (offset < end)
			return (int64_t)(at - first);
		uint8_t bytecode = peek8(v8->memory, at);
		int width = bytecode <= EXTRA_WIDE ? bytecode + 1 : 0;
		uint8_t size =
			v8->bytecode_sizes[width][width ? peek8(v8->memory, ++at) : bytecode];
		if (!size)
			break;
		at += size;
	}
	return INT64_MIN;
}

static uint64_t shared_in(const V8 *v8, uint64_t object)
{
	if (v8_type(v8, object) == v8->is.type_shared_wrapper)
		object = v8_word(v8, object, WORD_BYTES);
	return v8_as(v8, object, v8->is.type_shared);
}

static uint64_t literal_of(const V8 *v8, const Code *code, int32_t index)
{
	return v8_element(v8, v8_element(v8, code->details, v8->is.deopt_literals),
			  (uint32_t)index);
}

/* Each inlining has the place of its call, and the function that was inlined. */
static bool name_by_positions(V8 *v8, const Code *code, uint64_t outermost, uint64_t offset,
			      EngineNames *names)
{
	Range inlinings = v8_bytes(v8, v8_element(v8, code->details, v8->is.deopt_inlinings));
	SourcePlace place = place_in_table(v8, code->positions, (int64_t)offset);
	for (int depth = 0; place.inlining != NOT_INLINED; depth++) {
		uint64_t record = inlinings.address + (uint64_t)place.inlining * INLINING_BYTES;
		int32_t literal = (int32_t)peek32(v8->memory, record + WORD_BYTES);
		if (depth == MAX_INLINED_FRAMES || !range_contains(inlinings, record) ||
		    !name_function(v8,
				   literal < 0 ? outermost
					       : shared_in(v8, literal_of(v8, code, literal)),
				   place.offset, true, names))
			return false;
		place = source_place(peek(v8->memory, record));
	}
	return name_function(v8, outermost, place.offset, false, names);
}

static bool name_by_translation(V8 *v8, const Code *code, uint64_t outermost, uint64_t offset,
				EngineNames *names)
{
	InlinedCall calls[MAX_INLINED_FRAMES];
	size_t count = calls_in_maglev(v8, code, offset, calls);
	if (!count || shared_in(v8, literal_of(v8, code, calls[0].literal)) != outermost)
		return name_function(v8, outermost, NO_POSITION, false, names);
	while (count--) {
		uint64_t shared = shared_in(v8, literal_of(v8, code, calls[count].literal));
		if (!name_function(v8, shared,
				   position_of_bytecode(v8, bytecodes_of(v8, shared),
							calls[count].bytecode_offset),
				   count, names))
			return false;
	}
	return true;
}

bool name_optimized(V8 *v8, const Code *code, uint64_t pc, bool in_call, uint64_t in_frame,
		    EngineNames *names)
{
	uint64_t outermost =
		shared_in(v8, v8_element(v8, code->details, v8->is.deopt_inlinings - 1));
	/* Node 18 strips code that it has given up, perhaps since the sample was taken. */
	if (!outermost)
		return in_frame &&
		       in_frame == recall_address(v8->owners, code->instructions.address) &&
		       name_function(v8, in_frame, NO_POSITION, false, names);
	/* Either the function or the code has made way for another. */
	if (in_frame && in_frame != outermost)
		return false;
	remember_address(v8->owners, code->instructions.address, outermost);
	uint64_t offset = pc - code->instructions.address;
	/* A frame whose code has been given up returns to one of the exits at its end. */
	uint32_t first_exit =
		small_integer(v8_element(v8, code->details, v8->is.deopt_inlinings + 1));
	if (code->kind == CODE_MAGLEV && in_call)
		return name_by_translation(v8, code, outermost, offset, names);
	bool has_positions = v8_bytes(v8, code->positions).size;
	names->is_coarse |= !has_positions;
	if (!has_positions || (first_exit && offset >= first_exit))
		return name_function(v8, outermost, NO_POSITION, false, names);
	return name_by_positions(v8, code, outermost, offset - in_call, names);
}
