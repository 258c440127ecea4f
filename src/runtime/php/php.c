/* Walks and names the frames of PHP 8. */
#include "runtime/php/php.h"

#include <string.h>

#include "arch/instruction.h"

static const PhpLayout layouts[] = {
#include "runtime/php/php_layouts.inc"
	/* No headers of this were to be had. `open` checks it against the interpreter's code. */
	{ 3, 488, 144, 1 << 17 },
};

/* The first module in the registry is the core, and has PHP's version. */
enum { TABLE_ENTRIES = 16, TABLE_COUNT = 28, MODULE_VERSION = 88 };
enum { SHORT_FUNCTION_BYTES = 128 };

static bool code_mentions(const Host *host, const char *function, uint32_t offset)
{
	uint8_t code[SHORT_FUNCTION_BYTES];
	uint64_t address = host_symbol(host, function);
	if (!memory_read(host->memory, address, code, sizeof code))
		return false;
	Instruction next;
	for (size_t at = 0; instruction_decode(code + at, sizeof code - at, address + at, &next);
	     at += next.size)
		if (next.access_count && next.accesses[0].displacement == offset)
			return true;
	return false;
}

static OpenResult php_open(void *state, const Host *host, GString *version)
{
	Php *php = state;
	*php = (Php){ host->memory, NULL, host_symbol(host, "executor_globals"),
		      host_symbol(host, "execute_ex") };
	uint64_t registry = host_symbol(host, "module_registry");
	if (registry && !peek32(host->memory, registry + TABLE_COUNT))
		return OPEN_TOO_EARLY;
	uint64_t module = peek(host->memory, peek(host->memory, registry + TABLE_ENTRIES));
	if (!memory_append_c_string(host->memory, peek(host->memory, module + MODULE_VERSION),
				    version))
		return OPEN_FAILED;
	/* At first it is that of the engine, which is 4 in PHP 8. */
	if (version->str[0] == '4')
		version->str[0] = '8';
	for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
		g_autofree char *prefix = g_strdup_printf("8.%u.", layouts[i].minor);
		if (g_str_has_prefix(version->str, prefix))
			php->layout = &layouts[i];
	}
	if (!php->layout)
		return OPEN_UNKNOWN_VERSION;
	/* A thread-safe build has no such symbol. */
	return php->globals && code_mentions(host, "zend_get_executed_filename_ex",
					     php->layout->function_file)
		       ? OPEN_DONE
		       : OPEN_FAILED;
}

static bool is_line_of(const Php *php, uint64_t function, uint32_t line)
{
	uint64_t lines = function + php->layout->function_file + 8;
	return line >= peek32(php->memory, lines) && line <= peek32(php->memory, lines + 4);
}

/* The interpreter keeps its frame and its position in two registers, and saves the position only
 * before what could throw. */
static uint64_t position_of_leaf(const Php *php, const Registers *registers, uint64_t frame,
				 uint64_t function)
{
	uint64_t position = registers->values[REGISTER_PHP_POSITION];
	bool is_current = register_is_known(registers, REGISTER_PHP_FRAME) &&
			  register_is_known(registers, REGISTER_PHP_POSITION) &&
			  registers->values[REGISTER_PHP_FRAME] == frame && position % 8 == 0 &&
			  is_line_of(php, function, peek32(php->memory, position + POSITION_LINE));
	return is_current ? position : peek(php->memory, frame + FRAME_POSITION);
}

static WalkResult php_walk(void *state, const ThreadIdentity *thread, WalkedStack *stack)
{
	const Php *php = state;
	Memory *memory = php->memory;
	stack->loop_code = php->loop_code;
	if (!thread->is_main)
		return WALK_DONE;
	for (uint64_t frame = peek(memory, php->globals + php->layout->current_frame); frame;
	     frame = peek(memory, frame + FRAME_PREVIOUS)) {
		uint64_t function = peek(memory, frame + FRAME_FUNCTION);
		uint8_t type = peek8(memory, function);
		bool is_php = type == WRITTEN_IN_PHP || type == EVAL_CODE;
		if (frame % 8 || (function && !is_php && type != WRITTEN_IN_C))
			return WALK_FAILED;
		WalkedFrame walked = { { function },
				       is_php && peek32(memory, frame + FRAME_FLAGS) &
							 php->layout->flag_from_c };
		if (is_php)
			walked.key.position = stack->frames->len
						      ? peek(memory, frame + FRAME_POSITION)
						      : position_of_leaf(php, &thread->registers,
									 frame, function);
		walked.address = is_php ? frame : 0;
		/* Each request may put other code at the same addresses. */
		walked.key.detail = function ? peek(memory, function + FUNCTION_NAME) : 0;
		if (!add_walked_frame(stack, walked))
			return WALK_FAILED;
	}
	return WALK_DONE;
}

bool php_append_string(const Php *php, uint64_t string, GString *text)
{
	if ((peek8(php->memory, string + STRING_TYPE) & 15) != TYPE_STRING ||
	    !memory_append_text(php->memory, string + STRING_TEXT,
				peek(php->memory, string + STRING_LENGTH), text))
		return false;
	g_string_truncate(text, strlen(text->str));
	return true;
}

static bool php_name(void *state, const FrameKey *key, FrameText *text)
{
	const Php *php = state;
	Memory *memory = php->memory;
	uint64_t function = key->code, name = peek(memory, function + FUNCTION_NAME);
	uint64_t class = peek(memory, function + FUNCTION_CLASS);
	uint8_t type = peek8(memory, function);
	if (name && class) {
		if (!php_append_string(php, peek(memory, class + CLASS_NAME), text->function))
			return false;
		g_string_append(text->function, "::");
	}
	if (name != key->detail || (name && !php_append_string(php, name, text->function)))
		return false;
	/* One without a name stands at the bottom of a fiber, and is not shown. */
	if (type == WRITTEN_IN_C)
		return true;
	if (!name)
		g_string_append(text->function, type == EVAL_CODE ? "{eval}" : "{main}");
	uint32_t line = peek32(memory, key->position + POSITION_LINE);
	text->line = is_line_of(php, function, line) ? line : 0;
	text->is_transient = type == EVAL_CODE;
	return php_append_string(php, peek(memory, function + php->layout->function_file),
				 text->file);
}

const Reader php_reader = {
	.language = LANGUAGE_PHP,
	.versions = "8.0 to 8.5",
	.signature = "zend_execute",
	.state_size = sizeof(Php),
	.always_in_loop = true,
	.open = php_open,
	.walk = php_walk,
	.name = php_name,
	.values = &php_values,
};
