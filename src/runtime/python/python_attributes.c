/* Looks names up in CPython's objects and dicts, such as that of a Thread. */
#include "runtime/python/python_layout.h"

#include "arch/snapshot.h"

enum {
	MOST_ATTRIBUTES = 20000,
	KEYS_WITH_HASHES = 0, /* a kind of table */
	/* Up to 3.10 no installed header has the table of keys. */
	OLD_KEYS_SLOTS = 8,
	OLD_KEYS_COUNT = 32,
	OLD_KEYS_INDEX = 40,
	/* From 3.11, these lie so far before an object. */
	DICT_BEFORE_OBJECT = 24,
	FREE_THREADED_DICT_BEFORE_OBJECT = 8,
	VALUES_BEFORE_OBJECT = 32,
};

/* An object's attributes. Without `values`, each follows its key. */
typedef struct {
	uint64_t keys, values;
} Attributes;

static Attributes items_of(const Python *python, uint64_t dict)
{
	return (Attributes){ peek(python->memory, dict + python->layout->dict_keys),
			     peek(python->memory, dict + python->layout->dict_values) };
}

static Attributes attributes_of(const Python *python, uint64_t object)
{
	const PythonLayout *layout = python->layout;
	Memory *memory = python->memory;
	uint64_t type = peek(memory, object + layout->object_type);
	uint64_t place = object - (layout->free_threaded ? FREE_THREADED_DICT_BEFORE_OBJECT
							 : DICT_BEFORE_OBJECT);
	if (layout->minor <= 10)
		place = object + peek(memory, type + layout->type_dict_offset);
	uint64_t dict = peek(memory, place);
	if (dict && dict % 2 == 0)
		return items_of(python, dict);

	/* Until a dict is needed there are only the values, and the class has the keys. */
	uint64_t values = layout->minor == 11	? peek(memory, object - VALUES_BEFORE_OBJECT)
			  : layout->minor == 12 ? dict + 1
						: object + peek(memory, type + layout->type_size);
	return (Attributes){ peek(memory, type + layout->type_keys), values };
}

typedef struct {
	uint64_t first_key, stride, count;
} Entries;

static Entries entries_of(const Python *python, uint64_t keys)
{
	const PythonLayout *layout = python->layout;
	Memory *memory = python->memory;
	if (layout->minor <= 10) {
		uint64_t slots = peek(memory, keys + OLD_KEYS_SLOTS);
		uint64_t index_size = slots * (slots <= UINT8_MAX    ? 1
					       : slots <= UINT16_MAX ? 2
								     : 4);
		return (Entries){ keys + OLD_KEYS_INDEX + index_size + WORD_BYTES, 3 * WORD_BYTES,
				  peek(memory, keys + OLD_KEYS_COUNT) };
	}
	uint64_t index_size = UINT64_C(1) << peek8(memory, keys + layout->keys_index_size) % 64;
	uint64_t hash_size =
		peek8(memory, keys + layout->keys_kind) == KEYS_WITH_HASHES ? WORD_BYTES : 0;
	return (Entries){ keys + layout->keys_index + index_size + hash_size,
			  hash_size + 2 * WORD_BYTES, peek(memory, keys + layout->keys_count) };
}

static uint64_t value_named(const Python *python, Attributes attributes, const char *name)
{
	Entries entries = entries_of(python, attributes.keys);
	g_autoptr(GString) key = g_string_new(NULL);
	for (uint64_t i = 0; i < MIN(entries.count, MOST_ATTRIBUTES); i++) {
		uint64_t entry = entries.first_key + i * entries.stride;
		if (memory_is_exhausted(python->memory))
			break;
		if (!python_append_string(python, peek(python->memory, entry),
					  g_string_truncate(key, 0)) ||
		    !g_str_equal(key->str, name))
			continue;
		return peek(python->memory,
			    attributes.values ? attributes.values + python->layout->values_first +
							i * WORD_BYTES
					      : entry + WORD_BYTES);
	}
	return 0;
}

uint64_t python_attribute(const Python *python, uint64_t object, const char *name)
{
	return value_named(python, attributes_of(python, object), name);
}

uint64_t python_dict_item(const Python *python, uint64_t dict, const char *name)
{
	return value_named(python, items_of(python, dict), name);
}

bool python_dict_is_too_large(const Python *python, uint64_t dict)
{
	return entries_of(python, items_of(python, dict).keys).count > MOST_ATTRIBUTES;
}

/* The kernel is told only from Python 3.14, and then it is cut short. */
bool python_thread_name(void *state, const char *root_function, uint64_t root_object, GString *name)
{
	const Python *python = state;
	const char *start = python->layout->minor <= 10 ? "_bootstrap" : "Thread._bootstrap";
	return g_str_equal(root_function, start) &&
	       python_append_string(python, python_attribute(python, root_object, "_name"), name);
}
