#include "runtime/java/vm_tables.h"

enum { MOST_ENTRIES = 10000, MOST_SIZE = 4096 };

typedef struct {
	const char *names; /* as it has been called, with spaces around each */
	size_t member;
	bool is_needed;
} Wanted;

#define NEEDED(member, names)                                                                      \
	{                                                                                          \
		" " names " ", offsetof(VmTables, member), true                                    \
	}
#define IF_ANY(member, names)                                                                      \
	{                                                                                          \
		" " names " ", offsetof(VmTables, member)                                          \
	}

/* clang-format off */
static const Wanted fields[] = {
	NEEDED(major, "Abstract_VM_Version::_vm_major_version"),
	IF_ANY(heap, "CodeCache::_heap"),
	IF_ANY(heaps, "CodeCache::_heaps"),
	NEEDED(array_data, "GrowableArray<int>::_data"),
	NEEDED(heap_memory, "CodeHeap::_memory"),
	NEEDED(heap_map, "CodeHeap::_segmap"),
	NEEDED(heap_shift, "CodeHeap::_log2_segment_size"),
	NEEDED(space_low, "VirtualSpace::_low"),
	NEEDED(space_high, "VirtualSpace::_high"),
	NEEDED(blob_name, "CodeBlob::_name"),
	NEEDED(blob_size, "CodeBlob::_size"),
	NEEDED(frame_size, "CodeBlob::_frame_size"),
	NEEDED(frame_complete, "CodeBlob::_frame_complete_offset"),
	IF_ANY(code_begin, "CodeBlob::_code_begin"),
	IF_ANY(code_offset, "CodeBlob::_code_offset"),
	IF_ANY(data_offset, "CodeBlob::_data_offset"),
	IF_ANY(mutable_data, "CodeBlob::_mutable_data"),
	IF_ANY(relocation_size, "CodeBlob::_relocation_size"),
	IF_ANY(immutable_data, "nmethod::_immutable_data"),
	IF_ANY(metadata_offset, "nmethod::_metadata_offset"),
	NEEDED(compiled_method, "nmethod::_method CompiledMethod::_method"),
	NEEDED(stub_offset, "nmethod::_stub_offset"),
	NEEDED(original_pc, "nmethod::_orig_pc_offset"),
	NEEDED(places_offset, "nmethod::_scopes_pcs_offset"),
	IF_ANY(dependencies_offset, "nmethod::_dependencies_offset"),
	IF_ANY(scopes_begin, "CompiledMethod::_scopes_data_begin"),
	IF_ANY(scopes_offset, "nmethod::_scopes_data_offset"),
	IF_ANY(deopt_begin[0], "CompiledMethod::_deopt_handler_begin"),
	IF_ANY(deopt_begin[1], "CompiledMethod::_deopt_mh_handler_begin"),
	IF_ANY(deopt_offset[0], "nmethod::_deoptimize_offset nmethod::_deopt_handler_offset nmethod::_deopt_handler_entry_offset"),
	IF_ANY(deopt_offset[1], "nmethod::_deoptimize_mh_offset nmethod::_deopt_mh_handler_offset"),
	NEEDED(place_pc, "PcDesc::_pc_offset"),
	NEEDED(place_scope, "PcDesc::_scope_decode_offset"),
	NEEDED(call_stub_return, "StubRoutines::_call_stub_return_address"),
	NEEDED(const_method, "Method::_constMethod"),
	NEEDED(constants, "ConstMethod::_constants"),
	NEEDED(code_size, "ConstMethod::_code_size"),
	NEEDED(method_flags, "ConstMethod::_flags ConstMethod::_flags._flags"),
	NEEDED(name_index, "ConstMethod::_name_index"),
	NEEDED(signature_index, "ConstMethod::_signature_index"),
	NEEDED(pool_holder, "ConstantPool::_pool_holder"),
	NEEDED(pool_length, "ConstantPool::_length"),
	IF_ANY(pool_source, "ConstantPool::_source_file_name_index"),
	NEEDED(symbol_length, "Symbol::_length"),
	NEEDED(symbol_body, "Symbol::_body"),
	NEEDED(class_name, "Klass::_name"),
	NEEDED(class_super, "Klass::_super"),
	NEEDED(class_constants, "InstanceKlass::_constants"),
	IF_ANY(class_source, "InstanceKlass::_source_file_name_index"),
	IF_ANY(mirror_class, "java_lang_Class::_klass_offset"),
	IF_ANY(class_fields, "InstanceKlass::_fields"),
	IF_ANY(class_field_count, "InstanceKlass::_java_fields_count"),
	IF_ANY(class_field_stream, "InstanceKlass::_fieldinfo_stream"),
	IF_ANY(oop_base, "Universe::_narrow_oop._base CompressedOops::_narrow_oop._base CompressedOops::_base"),
	IF_ANY(oop_shift, "Universe::_narrow_oop._shift CompressedOops::_narrow_oop._shift CompressedOops::_shift"),
	IF_ANY(class_base, "Universe::_narrow_klass._base CompressedKlassPointers::_narrow_klass._base CompressedKlassPointers::_base"),
	IF_ANY(class_shift, "Universe::_narrow_klass._shift CompressedKlassPointers::_narrow_klass._shift CompressedKlassPointers::_shift"),
	IF_ANY(first_thread, "Threads::_thread_list"),
	IF_ANY(next_thread, "JavaThread::_next"),
	IF_ANY(thread_list, "ThreadsSMRSupport::_java_thread_list"),
	IF_ANY(list_length, "ThreadsList::_length"),
	IF_ANY(list_threads, "ThreadsList::_threads"),
	IF_ANY(os_thread, "JavaThread::_osthread Thread::_osthread"),
	IF_ANY(thread_id, "OSThread::_thread_id"),
	IF_ANY(thread_object, "JavaThread::_threadObj"),
	IF_ANY(stack_base, "JavaThread::_stack_base"),
	IF_ANY(stack_size, "JavaThread::_stack_size"),
	IF_ANY(owner_id, "JavaThread::_monitor_owner_id"),
	IF_ANY(pending_monitor, "JavaThread::_current_pending_monitor Thread::_current_pending_monitor"),
	IF_ANY(monitor_owner, "ObjectMonitor::_owner"),
	IF_ANY(monitor_object, "ObjectMonitor::_object"),
	IF_ANY(lock_stack, "JavaThread::_lock_stack"),
	IF_ANY(locks_base, "LockStack::_base[0]"),
	IF_ANY(locks_top, "LockStack::_top"),
	IF_ANY(flags, "JVMFlag::flags Flag::flags"),
	IF_ANY(flag_count, "JVMFlag::numFlags Flag::numFlags"),
	IF_ANY(flag_name, "JVMFlag::_name Flag::_name"),
	IF_ANY(flag_address, "JVMFlag::_addr Flag::_addr"),
};

static const Wanted sizes[] = {
	NEEDED(block_bytes, "HeapBlock"), NEEDED(place_bytes, "PcDesc"),
	NEEDED(const_method_bytes, "ConstMethod"), NEEDED(pool_bytes, "ConstantPool"),
	NEEDED(flag_bytes, "JVMFlag Flag"),
};
/* clang-format on */

static uint64_t published(const Host *host, const char *name)
{
	g_autofree char *symbol = g_strconcat("gHotSpotVM", name, NULL);
	return peek(host->memory, host_symbol(host, symbol));
}

static uint8_t size_of_type(const char *type)
{
	static const char *const of_two[] = { "u2", "int16_t", "unsigned short", NULL };
	static const char *const of_four[] = {
		"int", "jint", "u4", "uint32_t", "const uint", "pid_t", "OSThread::thread_id_t",
		NULL
	};
	return g_strv_contains(of_two, type) ? 2 : g_strv_contains(of_four, type) ? 4 : 8;
}

static void *member_named(VmTables *tables, const Wanted *wanted, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (strstr(wanted[i].names, name))
			return (char *)tables + wanted[i].member;
	return NULL;
}

static bool append_column(Memory *memory, uint64_t column, const char *after, GString *text)
{
	bool has_text = memory_append_c_string(memory, peek(memory, column), text);
	g_string_append(text, after);
	return has_text;
}

static void read_fields(const Host *host, VmTables *tables)
{
	Memory *memory = host->memory;
	uint64_t entry = published(host, "Structs"),
		 stride = published(host, "StructEntryArrayStride");
	uint64_t owner = published(host, "StructEntryTypeNameOffset"),
		 name = published(host, "StructEntryFieldNameOffset"),
		 type = published(host, "StructEntryTypeStringOffset"),
		 is_static = published(host, "StructEntryIsStaticOffset"),
		 offset = published(host, "StructEntryOffsetOffset"),
		 address = published(host, "StructEntryAddressOffset");
	g_autoptr(GString) text = g_string_new(NULL);
	for (int i = 0; i < MOST_ENTRIES &&
			append_column(memory, entry + owner, "::", g_string_assign(text, " "));
	     i++, entry += stride) {
		append_column(memory, entry + name, " ", text);
		VmField *field = member_named(tables, fields, G_N_ELEMENTS(fields), text->str);
		if (!field)
			continue;
		append_column(memory, entry + type, "", g_string_truncate(text, 0));
		*field = (VmField){ peek(memory,
					 entry + (peek32(memory, entry + is_static) ? address
										    : offset)),
				    size_of_type(text->str) };
	}
}

static void read_sizes(const Host *host, VmTables *tables)
{
	Memory *memory = host->memory;
	uint64_t entry = published(host, "Types"), stride = published(host, "TypeEntryArrayStride");
	uint64_t name = published(host, "TypeEntryTypeNameOffset"),
		 size = published(host, "TypeEntrySizeOffset");
	g_autoptr(GString) text = g_string_new(NULL);
	for (int i = 0; i < MOST_ENTRIES &&
			append_column(memory, entry + name, " ", g_string_assign(text, " "));
	     i++, entry += stride) {
		uint32_t *member = member_named(tables, sizes, G_N_ELEMENTS(sizes), text->str);
		if (member)
			*member = MIN(peek(memory, entry + size), MOST_SIZE);
	}
}

bool vm_tables_read(const Host *host, VmTables *tables)
{
	read_fields(host, tables);
	read_sizes(host, tables);
	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
		if (fields[i].is_needed && !((VmField *)((char *)tables + fields[i].member))->size)
			return false;
	for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
		if (!*(uint32_t *)((char *)tables + sizes[i].member))
			return false;
	return true;
}

uint64_t vm_get(Memory *memory, uint64_t object, VmField field)
{
	uint64_t value = 0;
	memory_read(memory, object + field.place, &value, field.size);
	return value;
}

bool vm_flag(Memory *memory, const VmTables *tables, const char *name, bool otherwise)
{
	uint64_t flag = vm_get(memory, 0, tables->flags);
	g_autoptr(GString) text = g_string_new(NULL);
	for (uint64_t left = MIN(vm_get(memory, 0, tables->flag_count), MOST_ENTRIES); left;
	     left--, flag += tables->flag_bytes)
		if (memory_append_c_string(memory, vm_get(memory, flag, tables->flag_name),
					   g_string_truncate(text, 0)) &&
		    g_str_equal(text->str, name))
			return peek8(memory, vm_get(memory, flag, tables->flag_address));
	return otherwise;
}
