#include "runtime/script_values.h"

#include "profile/value_search.h"

typedef struct {
	const ValueReader *language;
	void *state;
	uint64_t objects[MAX_ARGUMENTS];
} ScriptCall;

static void read_argument(void *context, size_t index, const Split *split, Value *value)
{
	const ScriptCall *call = context;
	uint64_t object = call->objects[index];
	for (uint32_t i = 0; split && i < split->step_count; i++)
		if (!call->language->follow(call->state, &object, &split->steps[i], value))
			return;
	call->language->describe(call->state, object, value);
}

static void read_frame(const ValueSearch *search, ScriptCall *call, ScriptFrame *frame)
{
	CallArguments arguments = { .read = read_argument, .context = call };
	g_autoptr(GStringChunk) names = g_string_chunk_new(256);
	g_autoptr(GString) name = g_string_new(NULL);
	while (arguments.count < MAX_ARGUMENTS &&
	       call->language->argument(call->state, frame->address, arguments.count,
					g_string_truncate(name, 0),
					&call->objects[arguments.count]))
		arguments.names[arguments.count++] = g_string_chunk_insert(names, name->str);
	search_read_call(search, &arguments, 0, &frame->values);
}

void read_script_values(const ValueReader *language, void *state, const WantedValues *wanted,
			ScriptFrames *script)
{
	ValueSearch search = { wanted };
	for (size_t i = 0; i < script->count && search_goes_on(&search); i++) {
		ScriptFrame *frame = &script->frames[i];
		if (frame->known && frame->address &&
		    search_enter_call(&search, frame->known->function, NULL))
			read_frame(&search, &(ScriptCall){ language, state }, frame);
	}
}
