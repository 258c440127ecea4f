#include "unwind/no_return.h"

#include "image/symbol_table.h"

/* Of the C library and the C++ runtime. One that is missing here makes its callers' ways out
 * doubtful, not wrong. */
static bool never_returns(const char *name)
{
	static const char *const patterns[] = {
		"abort",
		"exit",
		"_exit",
		"_Exit",
		"quick_exit",
		"pthread_exit",
		"thrd_exit",
		"err",
		"errx",
		"verr",
		"verrx",
		"longjmp",
		"_longjmp",
		"siglongjmp",
		"__longjmp_chk",
		"__assert_fail",
		"__stack_chk_fail",
		"__libc_start_main",
		"_Unwind_Resume",
		"__cxa_throw*",
		"__cxa_rethrow",
		"__cxa_bad_*",
		"__cxa_call_unexpected",
		"_ZSt9terminatev",
		"_ZSt??__throw_*",
		NULL,
	};
	return matches_any(patterns, name);
}

static GHashTable *find_slots(Image *image)
{
	GHashTable *slots = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) relocations = image_relocations(image);
	SymbolTable table = image_dynamic_symbol_table(image);
	for (guint i = 0; i < relocations->len; i++) {
		const Relocation *relocation = &g_array_index(relocations, Relocation, i);
		GElf_Sym entry;
		const char *name = relocation->symbol
					   ? symbol_table_entry(&table, relocation->symbol, &entry)
					   : NULL;
		if (name && never_returns(name))
			g_hash_table_add(slots, GSIZE_TO_POINTER(relocation->address));
	}
	return slots;
}

bool import_never_returns(Image *image, uint64_t slot)
{
	static const char key;
	GHashTable *slots = image_attachment(image, &key);
	if (!slots) {
		slots = find_slots(image);
		image_attach(image, &key, slots, (GDestroyNotify)g_hash_table_unref);
	}
	return g_hash_table_contains(slots, GSIZE_TO_POINTER(slot));
}
