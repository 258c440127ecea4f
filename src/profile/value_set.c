#include "profile/value_set.h"

#include <string.h>

#include "profile/mask_value.h"

const char *const value_state_names[] = { "current",  "at_entry", "optimised_out",
					  "not_read", "absent",	  "over_limit" };

const char *lack_of_value(ValueState state)
{
	return state == VALUE_OPTIMISED_OUT ? "(optimised out)"
	       : state == VALUE_OVER_LIMIT  ? "(others, past the limit)"
					    : "(not read)";
}

void value_clear(Value *value)
{
	g_string_free(value->text, TRUE);
}

bool value_lacks(Value *value, ValueState state)
{
	*value = (Value){ state, false, g_string_assign(value->text, lack_of_value(state)) };
	return false;
}

bool value_is_absent(Value *value, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *reason = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	*value = (Value){ VALUE_ABSENT, false, value->text };
	g_string_printf(value->text, "(%s)", reason);
	return false;
}

void value_set_string(Value *value, const char *bytes, size_t size, uint64_t length)
{
	for (size_t i = 0; i < size; i++)
		if (bytes[i])
			g_string_append_c(value->text, bytes[i]);
		else
			g_string_append(value->text, "\\0");
	if (size < length)
		g_string_append(value->text, "...");
	value->is_string = true;
}

bool value_read_string(Value *value, ReadFunction read, void *source, uint64_t address,
		       uint64_t length)
{
	char bytes[MAX_READ_TEXT_BYTES];
	size_t size = MIN(length, sizeof bytes);
	if (size && read(source, address, bytes, size) != size)
		return false;
	value_set_string(value, bytes, size, length);
	return true;
}

void value_set_real(Value *value, double number, bool is_single)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE], format[8];
	for (int digits = is_single ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
		g_snprintf(format, sizeof format, "%%.%dg", digits);
		double again =
			g_ascii_strtod(g_ascii_formatd(text, sizeof text, format, number), NULL);
		if (is_single ? (float)again == (float)number : again == number)
			break;
	}
	g_string_assign(value->text, text);
}

static void frame_value_clear(void *element)
{
	FrameValue *value = element;
	g_ref_string_release(value->path);
	g_ref_string_release(value->text);
}

void value_set_add(ValueSet **set, uint32_t inlining, const char *path, const Value *value)
{
	if (!*set) {
		*set = g_rc_box_new0(ValueSet);
		(*set)->values = g_array_new(FALSE, FALSE, sizeof(FrameValue));
		g_array_set_clear_func((*set)->values, frame_value_clear);
	}
	FrameValue added = { g_ref_string_new_intern(path),
			     g_ref_string_new_intern(value->text->str), inlining, value->state,
			     value->is_string };
	g_array_append_val((*set)->values, added);
}

struct ValuePool {
	GHashTable *sets;
	size_t bytes;
	bool masks, has_overflowed;
};

static size_t bytes_of(const ValueSet *set)
{
	size_t bytes = 0;
	for (guint i = 0; i < set->values->len; i++)
		bytes += sizeof(FrameValue) +
			 g_ref_string_length(g_array_index(set->values, FrameValue, i).text);
	return bytes;
}

static void value_set_clear(void *box)
{
	ValueSet *set = box;
	if (set->pool) {
		set->pool->bytes -= bytes_of(set);
		g_hash_table_remove(set->pool->sets, set);
		value_pool_release(set->pool);
	}
	g_array_unref(set->values);
}

void value_set_release(ValueSet *set)
{
	g_rc_box_release_full(set, value_set_clear);
}

static guint set_hash(const void *set)
{
	const GArray *values = ((const ValueSet *)set)->values;
	guint hash = 0;
	for (guint i = 0; i < values->len; i++)
		hash = hash * 31 + g_direct_hash(g_array_index(values, FrameValue, i).text) +
		       g_direct_hash(g_array_index(values, FrameValue, i).path);
	return hash;
}

static gboolean sets_equal(const void *left, const void *right)
{
	const GArray *a = ((const ValueSet *)left)->values, *b = ((const ValueSet *)right)->values;
	return a->len == b->len && !memcmp(a->data, b->data, a->len * sizeof(FrameValue));
}

ValuePool *value_pool_new(bool masks)
{
	ValuePool *pool = g_rc_box_new(ValuePool);
	*pool = (ValuePool){ g_hash_table_new(set_hash, sets_equal), .masks = masks };
	return pool;
}

static void value_pool_clear(void *pool)
{
	g_hash_table_unref(((ValuePool *)pool)->sets);
}

void value_pool_release(ValuePool *pool)
{
	g_rc_box_release_full(pool, value_pool_clear);
}

static void cut_short(GString *text)
{
	if (text->len > MAX_VALUE_BYTES)
		g_string_append(g_string_truncate(
					text, g_utf8_find_prev_char(
						      text->str, text->str + MAX_VALUE_BYTES - 2) -
						      text->str),
				"...");
}

static ValueSet *copy_to_keep(const ValueSet *set, bool masks, bool is_over_limit)
{
	ValueSet *copy = NULL;
	for (guint i = 0; i < set->values->len; i++) {
		const FrameValue *read = &g_array_index(set->values, FrameValue, i);
		g_autofree char *valid = g_utf8_make_valid(read->text, -1);
		g_autofree char *masked =
			masks && read->is_string ? mask_value(read->path, valid) : NULL;
		g_auto(Value)
			value = { read->state, read->is_string, g_string_new(masked ?: valid) };
		cut_short(value.text);
		if (is_over_limit)
			value_lacks(&value, VALUE_OVER_LIMIT);
		value_set_add(&copy, read->inlining, read->path, &value);
	}
	return copy;
}

ValueSet *value_pool_keep(ValuePool *pool, const ValueSet *set)
{
	g_autoptr(ValueSet) copy = copy_to_keep(set, pool->masks, false);
	bool is_full = g_hash_table_size(pool->sets) >= MAX_VALUE_SETS ||
		       pool->bytes >= MAX_VALUE_POOL_BYTES;
	if (is_full && !g_hash_table_contains(pool->sets, copy)) {
		pool->has_overflowed = true;
		value_set_release(copy);
		copy = copy_to_keep(set, false, true);
	}
	ValueSet *known = g_hash_table_lookup(pool->sets, copy);
	if (known)
		return g_rc_box_acquire(known);
	copy->pool = g_rc_box_acquire(pool);
	pool->bytes += bytes_of(copy);
	g_hash_table_add(pool->sets, copy);
	return g_steal_pointer(&copy);
}

bool value_pool_has_overflowed(const ValuePool *pool)
{
	return pool->has_overflowed;
}
