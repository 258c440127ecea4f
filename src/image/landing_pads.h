/* Where exceptions enter a function: the call-site table of its .gcc_except_table entry. */
#pragma once

#include "base/base.h"

/* Appends addresses (uint64_t) to `pads`, or nothing, with false, if the table is damaged or of
 * another kind. `bytes` are at `table_address`, and may go on past the table. */
bool read_landing_pads(const uint8_t *bytes, size_t size, uint64_t table_address,
		       uint64_t function_address, GArray *pads);
