#include "image/landing_pads.h"

#include <dwarf.h>

#include "image/unwind_table_reader.h"

enum { ENCODING_BASE = 0xf0 };

bool read_landing_pads(const uint8_t *bytes, size_t size, uint64_t table_address,
		       uint64_t function_address, GArray *pads)
{
	CfiReader header = { bytes, bytes + size };
	uint64_t base = function_address;
	uint8_t encoding = cfi_read_unsigned(&header, 1);
	if (encoding != DW_EH_PE_omit) {
		base = cfi_read_encoded(&header, encoding);
		if ((encoding & ENCODING_BASE) == DW_EH_PE_pcrel)
			base += table_address + 1;
		else if (encoding & ENCODING_BASE)
			return false;
	}
	if (cfi_read_unsigned(&header, 1) != DW_EH_PE_omit)
		cfi_read_uleb(&header); /* where the types are */
	encoding = cfi_read_unsigned(&header, 1);
	const uint8_t *rows = cfi_skip(&header, cfi_read_uleb(&header));
	if (!rows || encoding & ENCODING_BASE)
		return false;

	guint known = pads->len;
	CfiReader row = { rows, header.at };
	while (row.at < row.end && !row.failed) {
		cfi_read_encoded(&row, encoding); /* the start of the calls that it covers */
		cfi_read_encoded(&row, encoding); /* their length */
		uint64_t offset = cfi_read_encoded(&row, encoding), pad = base + offset;
		cfi_read_uleb(&row); /* the action */
		if (offset)
			g_array_append_val(pads, pad);
	}
	if (row.failed)
		g_array_set_size(pads, known);
	return !row.failed;
}
