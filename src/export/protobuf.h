/* Appends fields to a protocol buffer message. */
#pragma once

#include "base/base.h"

/* A bare number, of which a packed repeated field is a series. */
void protobuf_varint(GString *message, uint64_t value);
/* Leaves out a zero, which is every reader's default. */
void protobuf_number(GString *message, int field, uint64_t value);
void protobuf_bytes(GString *message, int field, const char *bytes, size_t size);
/* Moves a finished inner message or packed field into `message`, leaving it empty for the next. */
void protobuf_nest(GString *message, int field, GString *inner);
