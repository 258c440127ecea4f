/* libunwind trusts its input, so it never sees a file's own tables: only one entry at a time,
 * checked and written anew. That also lets it use .debug_frame and files with no index. */
#pragma once

#include "image/unwind_table.h"

/* A record is an index of one row, in the form of .eh_frame_hdr's, then a CIE and an FDE. */
enum { CFI_INDEX_BYTES = 8 };

bool cfi_is_safe(const UnwindEntry *entry);
/* For one that is safe. Padded, so that it can be read by whole words. */
GByteArray *cfi_record_new(const UnwindEntry *entry);
