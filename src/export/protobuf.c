#include "export/protobuf.h"

enum { WIRE_VARINT = 0, WIRE_BYTES = 2 };

void protobuf_varint(GString *message, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		g_string_append_c(message, (char)(value | 0x80));
	g_string_append_c(message, (char)value);
}

void protobuf_number(GString *message, int field, uint64_t value)
{
	if (!value)
		return;
	protobuf_varint(message, field << 3 | WIRE_VARINT);
	protobuf_varint(message, value);
}

void protobuf_bytes(GString *message, int field, const char *bytes, size_t size)
{
	protobuf_varint(message, field << 3 | WIRE_BYTES);
	protobuf_varint(message, size);
	g_string_append_len(message, bytes, (gssize)size);
}

void protobuf_nest(GString *message, int field, GString *inner)
{
	protobuf_bytes(message, field, inner->str, inner->len);
	g_string_truncate(inner, 0);
}
