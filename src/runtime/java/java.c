#include "runtime/java/java.h"

#include "runtime/address_table.h"

/* JDK 8 still numbers its VM apart. */
enum { VM_OF_JDK_8 = 25 };

static OpenResult java_open(void *state, const Host *host, GString *version)
{
	Java *java = state;
	*java = (Java){ host->memory, .threads = address_table_new(),
			.fields = keyed_rows_new(sizeof(uint32_t)) };
	/* By then it has settled its options. */
	if (!vm_tables_read(host, &java->vm) || !GET(java, 0, call_stub_return))
		return OPEN_FAILED;
	java->major =
		java->vm.heap.size && GET(java, 0, major) == VM_OF_JDK_8 ? 8 : GET(java, 0, major);
	g_string_printf(version, "%u", java->major);
	java->has_exact_lines = vm_flag(java->memory, &java->vm, "DebugNonSafepoints", false);
	java->has_narrow_oops = vm_flag(java->memory, &java->vm, "UseCompressedOops", false);
	java->has_narrow_classes =
		vm_flag(java->memory, &java->vm, "UseCompressedClassPointers", true);
	java->has_compact_headers =
		vm_flag(java->memory, &java->vm, "UseCompactObjectHeaders", false);
	return OPEN_DONE;
}

static void java_close(void *state)
{
	Java *java = state;
	g_hash_table_unref(java->threads);
	keyed_rows_free(java->fields);
}

static const char *java_unseen_waits(void *state)
{
	return ((Java *)state)->has_virtual_threads ? UNSEEN_WAITS_OF("Java's virtual threads")
						    : NULL;
}

const Engine java_engine = {
	.language = LANGUAGE_JAVA,
	.versions = "8 to 25",
	.signature = "gHotSpotVMStructs",
	.coarse_lines =
		"In compiled Java, time on a line itself goes to the next call or loop end, with the "
		"methods inlined there; callers' lines are exact. -XX:+UnlockDiagnosticVMOptions "
		"-XX:+DebugNonSafepoints makes all exact.",
	.state_size = sizeof(Java),
	.open = java_open,
	.close = java_close,
	.step = java_step,
	.name = java_name,
	.unseen_waits = java_unseen_waits,
	.thread_name = java_thread_name,
	.awaited_lock = java_awaited_lock,
};
