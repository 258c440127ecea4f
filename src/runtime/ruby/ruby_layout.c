#include "runtime/ruby/ruby_layout.h"

/* From 3.3, Ruby installs no header of its VM. These numbers began as those of the OpenTelemetry
 * eBPF profiler, and are held to Ruby's own backtraces by `make test-runtimes`. */
#define WITHOUT_HEADERS                                                                            \
	.frame_size = 56, .frame_code = 16, .frame_environment = 32, .body_path = 64,              \
	.body_label = 80, .body_lines = 112, .line_entry_size = 12, .method_definition = 16,       \
	.method_owner = 32, .definition_function = 8, .definition_name = 32,                       \
	.string_embedded = 24, .array_length_mask = 127, .class_name = 152

static const RubyLayout layouts[] = {
#include "runtime/ruby/ruby_layouts.inc"
	{ 3, 3, WITHOUT_HEADERS, .singleton_flag = 1 << 12, .class_attached = 128 },
	{ 3, 4, WITHOUT_HEADERS, .singleton_flag = 1 << 13, .class_attached = 128,
	  .body_parent = 160 },
	{ 4, 0, WITHOUT_HEADERS, .singleton_flag = 1 << 13, .class_attached = 136,
	  .body_parent = 168 },
};

const RubyLayout *ruby_layout_of(uint32_t major, uint32_t minor)
{
	for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++)
		if (layouts[i].major == major && layouts[i].minor == minor)
			return &layouts[i];
	return NULL;
}
