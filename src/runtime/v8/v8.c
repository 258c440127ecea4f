/* V8's frames all keep the frame pointer, and say what they are in the words below it. */
#include "runtime/v8/v8.h"

#include <string.h>

#include "image/unwind_table.h"
#include "runtime/address_table.h"
#include "unwind/jit_step.h"

/* In bytes below the frame pointer */
enum { CONTEXT = 8, FUNCTION = 16, BYTECODES = 32, BYTECODE_OFFSET = 40 };
/* Frames of other kinds have twice their type in place of a context. */
enum { LAST_MARKER = 128 };

#define OLD_OPERANDS "5333213432103311111111111111111101111121"
#define NEW_OPERANDS "643321343331003311101111111111111111101111121"

/* Those of Node 18, 20, 22, 24, 25 and 26 */
static const V8Version versions[] = {
	{ 10, 2, 32, false, 128, 16, 24, 48, 40 },
	{ 11, 3, 32, true, 16, 16, 24, 48, 56 },
	{ 12, 4, 24, true, 32, 8, 16, 48, 52, false, OLD_OPERANDS, 0, 16 },
	{ 13, 6, 24, true, 32, 8, 16, 52, 56, false, NEW_OPERANDS, 4, 16 },
	{ 14, 1, 24, true, 32, 8, 16, 52, 56, true, NEW_OPERANDS, 4, 16 },
	{ 14, 6, 24, true, 32, 8, 16, 52, 56, true, NEW_OPERANDS, 4, 16 },
};

#define AT(member) offsetof(V8Constants, member)

/* clang-format off */
static const struct {
	size_t member;
	const char *glob; /* since the type at the end of a name changes */
} constants[] = {
	{ AT(instance_type), "v8dbg_class_Map__instance_type__*" },
	{ AT(first_non_string), "v8dbg_FirstNonstringType" },
	{ AT(function_shared), "v8dbg_class_JSFunction__shared__*" },
	{ AT(shared_name), "v8dbg_class_SharedFunctionInfo__name_or_scope_info__*" },
	{ AT(shared_script), "v8dbg_class_SharedFunctionInfo__script_*" },
	{ AT(script_name), "v8dbg_class_Script__name__*" },
	{ AT(script_source), "v8dbg_class_Script__source__*" },
	{ AT(scope_locals), "v8dbg_scopeinfo_idx_ncontextlocals" },
	{ AT(scope_first_local), "v8dbg_scopeinfo_idx_first_vars" },
	{ AT(bytecodes_data), "v8dbg_class_BytecodeArray__data__*" },
	{ AT(baseline_kind), "v8dbg_CodeKindBaseline" },
	{ AT(deopt_literals), "v8dbg_DeoptimizationDataLiteralArrayIndex" },
	{ AT(deopt_inlinings), "v8dbg_DeoptimizationDataInliningPositionsIndex" },
	{ AT(type_map), "v8dbg_type_Map__*" },
	{ AT(type_shared), "v8dbg_type_SharedFunctionInfo__*" },
	{ AT(type_shared_wrapper), "v8dbg_type_SharedFunctionInfoWrapper__*" },
	{ AT(type_script), "v8dbg_type_Script__*" },
	{ AT(type_scope), "v8dbg_type_ScopeInfo__*" },
	{ AT(type_debug_info), "v8dbg_type_DebugInfo__*" },
	{ AT(type_bytecodes), "v8dbg_type_BytecodeArray__*" },
	{ AT(type_interpreter_data), "v8dbg_type_InterpreterData__*" },
	{ AT(type_code), "v8dbg_type_Code__*" },
	{ AT(type_instructions), "v8dbg_type_InstructionStream__*" },
	{ AT(type_bytes), "v8dbg_type_ByteArray__*" },
	{ AT(type_trusted_bytes), "v8dbg_type_TrustedByteArray__*" },
	{ AT(frame_regexp), "v8dbg_frametype_IrregexpFrame" },
	{ AT(frame_wasm), "v8dbg_frametype_WasmFrame" },
};
/* clang-format on */

/* Three rows, of a length that the symbol does not give. Each begins with four prefixes. */
static void read_bytecode_sizes(V8 *v8, const Host *host)
{
	static const uint8_t second_row[] = { 1, 1, 1, 1, 1, 3, 5, 7, 9 };
	uint8_t table[sizeof v8->bytecode_sizes];
	memory_read(host->memory,
		    host_symbol(host, "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE"),
		    table, sizeof table);
	const uint8_t *second =
		memmem(table, sizeof table / 3 + sizeof second_row, second_row, sizeof second_row);
	for (int row = 0; second && row < 3; row++)
		memcpy(v8->bytecode_sizes[row], table + row * (second - table), second - table);
}

static OpenResult v8_open(void *state, const Host *host, GString *version)
{
	V8 *v8 = state;
	*v8 = (V8){ host->memory, .code_starts = address_table_new(), .owners = address_table_new(),
		    .scripts = keyed_rows_new(sizeof(ScriptLines)) };
	for (size_t i = 0; i < G_N_ELEMENTS(constants); i++)
		memory_read(host->memory, host_symbol(host, constants[i].glob),
			    (char *)&v8->is + constants[i].member, sizeof(int32_t));
	V8Constants *is = &v8->is;
	is->type_instructions = is->type_instructions ?: is->type_code;
	/* Node 18 does not publish these. */
	is->deopt_literals = is->deopt_literals ?: 2;
	is->deopt_inlinings = is->deopt_inlinings ?: 7;
	uint32_t major = peek32(host->memory, host_symbol(host, "_ZN2v88internal7Version6major_E"));
	uint32_t minor = peek32(host->memory, host_symbol(host, "_ZN2v88internal7Version6minor_E"));
	g_string_printf(version, "%u.%u", major, minor);
	if (!is->instance_type || !is->function_shared || !is->shared_name || !is->type_shared ||
	    peek32(host->memory, host_symbol(host, "v8dbg_TaggedSize")) != WORD_BYTES)
		return OPEN_FAILED;
	read_bytecode_sizes(v8, host);
	for (size_t i = 0; i < G_N_ELEMENTS(versions); i++)
		if (versions[i].major == major && versions[i].minor == minor)
			v8->version = &versions[i];
	return v8->version ? OPEN_DONE : OPEN_UNKNOWN_VERSION;
}

static void v8_close(void *state)
{
	V8 *v8 = state;
	forget_scripts(v8);
	keyed_rows_free(v8->scripts);
	g_hash_table_unref(v8->code_starts);
	g_hash_table_unref(v8->owners);
}

static uint64_t word_below(const FrameWalk *walk, uint64_t fp, uint64_t distance)
{
	uint64_t word = 0;
	read_stack_word(walk, fp - distance, &word);
	return word;
}

static bool is_marker(uint64_t word)
{
	return word && word <= LAST_MARKER && word % 2 == 0;
}

/* V8's built-in code is in the file, but has no unwind tables. Nor has some assembly that is not
 * V8's, but then the frame pointer is a C++ function's. */
static bool is_built_in(const FrameWalk *walk, const Cursor *frame, uint64_t fp)
{
	Range function;
	uint64_t context = word_below(walk, fp, CONTEXT);
	return (is_marker(context) ||
		(is_object(context) && is_object(word_below(walk, fp, FUNCTION)))) &&
	       !image_unwind_range(frame->image, frame->address, &function);
}

/* The interpreter's handlers have no frames, and do not all save their place in the bytecodes. */
static uint64_t bytecode_offset_of(const FrameWalk *walk, uint64_t fp)
{
	const Registers *leaf = &walk->snapshot->registers;
	bool is_current = register_is_known(leaf, REGISTER_R12) &&
			  register_is_known(leaf, REGISTER_R9) && leaf->values[REGISTER_FP] == fp &&
			  leaf->values[REGISTER_R12] == word_below(walk, fp, BYTECODES);
	return is_current ? leaf->values[REGISTER_R9] : UINT32_MAX;
}

static StepResult v8_step(void *state, const FrameWalk *walk, const Cursor *frame, Cursor *caller)
{
	bool knows_fp = register_is_known(&frame->registers, REGISTER_FP);
	uint64_t fp = frame->registers.values[REGISTER_FP];
	if (frame->image && (!knows_fp || !is_built_in(walk, frame, fp)))
		return NOT_ITS_FRAME;
	StepResult step = step_out_of_jit_code(walk, frame, caller);
	bool has_frame = step == STEPPED && knows_fp && cursor_sp(caller) == fp + 2 * WORD_BYTES;
	bool is_filled = has_frame && fp - FUNCTION >= cursor_sp(frame);
	FrameNotes notes = { frame->in_call ? V8_FRAME_IN_CALL : V8_FRAME, { cursor_pc(frame) } };
	if (has_frame && fp - CONTEXT >= cursor_sp(frame))
		notes.words[NOTED_CONTEXT] = word_below(walk, fp, CONTEXT);
	if (is_filled && is_object(notes.words[NOTED_CONTEXT]))
		notes.words[NOTED_FUNCTION] = word_below(walk, fp, FUNCTION);
	if (is_filled && fp - BYTECODE_OFFSET >= cursor_sp(frame)) {
		notes.words[NOTED_BYTECODES] = word_below(walk, fp, BYTECODES);
		/* The saved one is a small integer, which leaves the lower half for the other. */
		notes.words[NOTED_OFFSET] =
			(word_below(walk, fp, BYTECODE_OFFSET) & ~(uint64_t)UINT32_MAX) |
			MIN(bytecode_offset_of(walk, fp), UINT32_MAX);
	}
	if (!frame->image || notes.words[NOTED_FUNCTION])
		*walk->notes = notes;
	return step;
}

static bool name_stub(const V8 *v8, uint64_t context, EngineNames *names)
{
	int32_t type = is_marker(context) ? (int32_t)context / 2 : -1;
	const char *name = type == v8->is.frame_regexp ? "[regular expression]"
			   : type == v8->is.frame_wasm ? "[WebAssembly]"
						       : "[V8 stub]";
	names->add(names->context, &(EngineFrame){ name, .is_stub = true });
	return true;
}

static int32_t position_in_interpreter(const V8 *v8, uint64_t bytecodes, uint64_t offsets)
{
	int64_t first = v8->is.bytecodes_data - 1, current = (uint32_t)offsets - first;
	bool is_current = current >= 0 && (uint64_t)current < v8_bytes(v8, bytecodes).size;
	return position_of_bytecode(v8, bytecodes,
				    is_current ? current : small_integer(offsets) - first);
}

/* The frame's function may have been moved since, and another put in its place. Bytecodes seldom
 * are. */
static uint64_t owner_of(V8 *v8, uint64_t bytecodes, uint64_t shared)
{
	if (bytecodes_of(v8, shared) != bytecodes)
		shared = v8_as(v8, recall_address(v8->owners, bytecodes), v8->is.type_shared);
	if (bytecodes_of(v8, shared) != bytecodes)
		return 0;
	remember_address(v8->owners, bytecodes, shared);
	return shared;
}

static bool v8_name(void *state, const NativeFrame *frame, EngineNames *names)
{
	V8 *v8 = state;
	const uint64_t *noted = frame->notes.words;
	bool in_call = frame->notes.kind == V8_FRAME_IN_CALL;
	uint64_t function = v8_as(v8, noted[NOTED_FUNCTION], 0);
	uint64_t shared =
		v8_as(v8, v8_word(v8, function, v8->is.function_shared), v8->is.type_shared);
	Code code = frame->image || !v8->version || is_marker(noted[NOTED_CONTEXT])
			    ? (Code){ CODE_NONE }
			    : code_at(v8, noted[NOTED_PC] - in_call, v8_word(v8, shared, 0));
	if (code.kind >= CODE_MAGLEV)
		return name_optimized(v8, &code, noted[NOTED_PC], in_call, shared, names);
	uint64_t bytecodes = v8_as(v8, noted[NOTED_BYTECODES], v8->is.type_bytecodes);
	if (!noted[NOTED_FUNCTION] || (!shared && !bytecodes && code.kind == CODE_STUB))
		return name_stub(v8, noted[NOTED_CONTEXT], names);
	/* In the frames of built-in and optimized code, that word may be left over from another. */
	bool is_native = shared && !script_of(v8, shared);
	bool has_lost_code = v8->version && !frame->image && code.kind == CODE_NONE;
	if (has_lost_code && !is_native && bytecodes_of(v8, shared) != bytecodes)
		return false;
	if (bytecodes && v8->version && !is_native)
		shared = owner_of(v8, bytecodes, shared);
	if (!shared)
		return false;
	int32_t position = NO_POSITION;
	if (code.kind == CODE_BASELINE && bytecodes)
		position = position_of_bytecode(
			v8, bytecodes,
			bytecode_in_baseline(v8, &code, bytecodes,
					     noted[NOTED_PC] - in_call -
						     code.instructions.address));
	else if (bytecodes && v8->version && bytecodes_of(v8, shared) &&
		 (frame->image || code.kind == CODE_STUB))
		position = position_in_interpreter(v8, bytecodes, noted[NOTED_OFFSET]);
	return name_function(v8, shared, position, false, names);
}

static const char *v8_unseen_waits(void *state)
{
	return "JavaScript that waits in an await, or for a callback, is not seen: only the event loop's wait is.";
}

const Engine v8_engine = {
	.language = LANGUAGE_JAVASCRIPT,
	.versions = "those of Node 18, 20, 22 and 24 to 26",
	.signature = "v8dbg_HeapObjectTag",
	.coarse_lines =
		"In JavaScript that V8's middle tier (Maglev) has compiled, a function's own time has no line, and includes what was inlined there.",
	.state_size = sizeof(V8),
	.open = v8_open,
	.close = v8_close,
	.step = v8_step,
	.name = v8_name,
	.unseen_waits = v8_unseen_waits,
};
