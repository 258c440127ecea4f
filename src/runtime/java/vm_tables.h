/* Where HotSpot keeps what we read, by the tables that it publishes for debuggers. */
#pragma once

#include "runtime/interpreter.h"

typedef struct {
	uint64_t place; /* an offset, or the address of a static field */
	uint8_t size; /* in bytes; 0 where a version lacks the field */
} VmField;

typedef struct {
	VmField major;
	VmField heap, heaps, array_data, heap_memory, heap_map, heap_shift, space_low, space_high;
	VmField blob_name, blob_size, frame_size, frame_complete, code_begin, code_offset,
		data_offset;
	VmField mutable_data, relocation_size, immutable_data, metadata_offset;
	VmField compiled_method, stub_offset, original_pc, places_offset, dependencies_offset;
	VmField scopes_begin, scopes_offset, deopt_begin[2], deopt_offset[2];
	VmField place_pc, place_scope, call_stub_return;
	VmField const_method, constants, code_size, method_flags, name_index, signature_index;
	VmField pool_holder, pool_length, pool_source, symbol_length, symbol_body;
	VmField class_name, class_super, class_constants, class_source, mirror_class;
	VmField class_fields, class_field_count, class_field_stream;
	VmField oop_base, oop_shift, class_base, class_shift;
	VmField first_thread, next_thread, thread_list, list_length, list_threads;
	VmField os_thread, thread_id, thread_object, stack_base, stack_size, owner_id;
	VmField pending_monitor, monitor_owner, monitor_object, lock_stack, locks_base, locks_top;
	VmField flags, flag_count, flag_name, flag_address;
	uint32_t block_bytes, place_bytes, const_method_bytes, pool_bytes, flag_bytes;
} VmTables;

/* False if something is missing, as it also is while the library is being loaded. */
bool vm_tables_read(const Host *host, VmTables *tables);

/* `object` is 0 for a static field. A field that the version lacks reads as 0. */
uint64_t vm_get(Memory *memory, uint64_t object, VmField field);
/* The value of an option such as UseCompressedOops, if the version has it. */
bool vm_flag(Memory *memory, const VmTables *tables, const char *name, bool otherwise);
