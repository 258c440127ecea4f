/* Preloaded, stands in for a libunwind that does not understand what it is given. */
int search_table(void) __asm__("_Ux86_64_dwarf_search_unwind_table");
int on_aarch64(void) __asm__("_Uaarch64_dwarf_search_unwind_table")
	__attribute__((alias("_Ux86_64_dwarf_search_unwind_table")));

int search_table(void)
{
	return -1;
}
