#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include "unit.h"

#include "../fuzz/patch_sections.h"
#include "image/elf_copy.h"
#include "image/go_table.h"
#include "image/open_file.h"
#include "image/source.h"
#include "image/symbols.h"

static int enter_scratch_directory(void **state)
{
	*state = g_dir_make_tmp("stackshot-test-XXXXXX", NULL);
	return *state ? chdir(*state) : -1;
}

static int remove_scratch_directory(void **state)
{
	g_autofree char *path = *state;
	g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
	for (const char *name; (name = g_dir_read_name(directory));)
		unlink(name);
	return rmdir(path);
}

static void write_in_place(const char *path, const char *sample)
{
	g_autoptr(GBytes) bytes = read_sample(sample);
	assert_true(g_file_set_contents_full(path, g_bytes_get_data(bytes, NULL),
					     g_bytes_get_size(bytes), G_FILE_SET_CONTENTS_NONE,
					     0600, NULL));
}

static Image *open_copy(const char *sample)
{
	write_in_place(sample, sample);
	Image *image = image_open_path(sample, NULL);
	assert_non_null(image);
	return image;
}

static const char *first_problem(Image *image)
{
	size_t count;
	const DebugProblem *problems = image_debug_problems(image, &count);
	return count ? warning_code_name(problems[0].code) : "none";
}

static void both_word_sizes_have_symbols_and_lines(void **state)
{
	const char *const samples[] = { "gcc", "i386" };
	for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
		g_autoptr(Image) image = open_copy(samples[i]);
		image_load_debug_info(image, NULL);
		const Symbol *mid = image_symbol_named(image, "mid");
		const SourcePosition *position =
			image_source_at(image, mid->address + mid->size - 1);
		assert_string_equal(position->frames[0].function, "mid");
		assert_true(g_str_has_suffix(position->frames[0].file, "/tests/targets/base.c"));
		assert_true(g_path_is_absolute(position->frames[0].file));
		assert_null(image_symbol_named(image, "puts"));

		Range plt;
		assert_true(image_section(image, ".plt", &plt));
		bool found = false;
		for (uint64_t at = plt.address; at < plt.address + plt.size; at++)
			found |=
				!strcmp(image_source_at(image, at)->frames[0].function, "puts@plt");
		assert_true(found);
	}
}

static void code_that_the_linker_adds_has_names(void **state)
{
	const char *const samples[] = { "gcc", "clang", "i386" };
	const char *const sections[] = { ".init", ".plt", ".plt.got", ".fini" };
	for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
		g_autoptr(Image) image = open_copy(samples[i]);
		image_load_debug_info(image, NULL);
		for (size_t j = 0; j < G_N_ELEMENTS(sections); j++) {
			Range code;
			assert_true(image_section(image, sections[j], &code));
			for (uint64_t at = code.address; at < code.address + code.size; at++)
				assert_null(strstr(image_source_at(image, at)->frames[0].function,
						   "+0x"));
		}
	}
}

static void a_deleted_file_keeps_its_name(void **state)
{
	write_in_place("app", "gcc");
	g_autoptr(Image) image = image_open(open("app", O_RDONLY), "/opt/app (deleted)", -1, NULL);
	assert_string_equal(image_name(image), "app");
	assert_string_equal(image_path(image), "/opt/app");
}

static void truncation_loses_only_what_was_not_yet_read(void **state)
{
	g_autoptr(Image) image = open_copy("go");
	Range text;
	assert_true(image_section(image, ".text", &text));
	const uint8_t *first = image_bytes(image, text.address, 1);
	uint8_t before = *first;
	assert_int_equal(truncate("go", 0), 0);
	assert_int_equal(*first, before);
	assert_null(image_bytes(image, text.address + text.size - 1, 1));
	assert_null(elf_copy_new(image));
}

static void dwarf_is_left_alone_once_its_file_changes(void **state)
{
	g_autoptr(Image) image = open_copy("gcc");
	image_load_debug_info(image, NULL);
	uint64_t mid = image_symbol_named(image, "mid")->address;
	assert_non_null(image_source_at(image, mid)->frames[0].file);

	assert_int_equal(utimensat(AT_FDCWD, "gcc", (struct timespec[]){ { 1 }, { 1 } }, 0), 0);
	assert_non_null(image_source_at(image, mid + 1)->frames[0].file);
	assert_string_equal(first_problem(image), "none");

	assert_int_equal(truncate("gcc", 0), 0);
	assert_null(image_source_at(image, mid + 2)->frames[0].file);
	assert_string_equal(image_source_at(image, mid + 2)->frames[0].function, "mid");
	assert_string_equal(first_problem(image), "file_overwritten");
}

typedef struct {
	GByteArray *bytes;
	uint64_t bias;
} LoadedCopy;

static int copy_libc(struct dl_phdr_info *info, size_t size, void *data)
{
	LoadedCopy *copy = data;
	if (!strstr(info->dlpi_name, "/libc.so"))
		return 0;
	copy->bias = info->dlpi_addr;
	for (int i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
		if (segment->p_type != PT_LOAD)
			continue;
		g_byte_array_set_size(copy->bytes, segment->p_offset + segment->p_filesz);
		memcpy(copy->bytes->data + segment->p_offset,
		       (void *)(copy->bias + segment->p_vaddr), segment->p_filesz);
	}
	return 1;
}

static void a_copy_from_memory_has_its_exported_symbols(void **state)
{
	LoadedCopy copy = { g_byte_array_new() };
	assert_int_equal(dl_iterate_phdr(copy_libc, &copy), 1);
	g_autoptr(GBytes) bytes = g_byte_array_free_to_bytes(copy.bytes);
	g_autoptr(Image) image = image_from_bytes(bytes, "libc.so.6", NULL);
	Range text;
	assert_false(image_section(image, ".text", &text));
	assert_non_null(image_build_id(image));
	assert_int_equal(image_symbol_named(image, "fsync")->address + copy.bias, (uintptr_t)fsync);

	const char *const aliased[] = { "read", "malloc", "free", "fork", "raise", "strchr" };
	for (size_t i = 0; i < G_N_ELEMENTS(aliased); i++) {
		const Symbol *symbol = image_symbol_named(image, aliased[i]);
		assert_true(symbol->is_exported);
		assert_string_equal(image_symbol_at(image, symbol->address)->name, aliased[i]);
	}
}

static void a_stripped_go_program_has_symbols_and_frame_sizes(void **state)
{
	g_autoptr(Image) image = open_copy("go");
	image_load_debug_info(image, NULL);
	const Symbol *post = image_symbol_named(image, "main.(*ledger).post");
	GoFrame frame;
	assert_true(image_go_frame_at(image, post->address, &frame));
	assert_int_equal(frame.frame_size, 0);
	assert_false(frame.is_top);
	uint32_t largest = 0;
	for (uint64_t at = post->address;
	     image_go_frame_at(image, at, &frame) && frame.code.address == post->address; at++)
		largest = MAX(largest, frame.frame_size);
	assert_int_equal(largest, 8); /* it saves the frame pointer and nothing else */

	assert_true(image_go_frame_at(image, image_symbol_named(image, "runtime.goexit")->address,
				      &frame));
	assert_true(frame.is_top);
	g_autoptr(Image) other = open_copy("gcc");
	assert_false(image_is_go(other));
}

static void what_is_not_elf_is_refused_by_name(void **state)
{
	assert_true(g_file_set_contents("script", "#!/bin/sh\nexec true \"$@\"\n", -1, NULL));
	assert_true(g_file_set_contents("empty", "", 0, NULL));
	assert_int_equal(mkfifo("fifo", 0600), 0);
	const char *const cases[][2] = { { "script", "script is not an ELF file" },
					 { "empty", "empty is not an ELF file" },
					 { "fifo", "fifo is not a regular file" },
					 { ".", "cannot open .: Is a directory" },
					 { "absent",
					   "cannot open absent: No such file or directory" } };
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GError) error = NULL;
		assert_null(image_open_path(cases[i][0], &error));
		assert_string_equal(error->message, cases[i][1]);
	}
}

static void links_stay_inside_the_root(void **state)
{
	write_in_place("inside", "gcc");
	assert_int_equal(symlink("/inside", "absolute"), 0);
	assert_int_equal(symlink("/bin/sh", "outside"), 0);
	auto_close int root = open(".", O_PATH);
	auto_close int linked = open_regular_file(root, "/absolute");
	auto_close int climbed = open_regular_file(root, "/../../inside");
	auto_close int ours = open_regular_file(-1, "outside");
	assert_true(linked >= 0 && climbed >= 0 && ours >= 0);
	assert_int_equal(open_regular_file(root, "/outside"), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(both_word_sizes_have_symbols_and_lines),
		cmocka_unit_test(code_that_the_linker_adds_has_names),
		cmocka_unit_test(a_deleted_file_keeps_its_name),
		cmocka_unit_test(truncation_loses_only_what_was_not_yet_read),
		cmocka_unit_test(dwarf_is_left_alone_once_its_file_changes),
		cmocka_unit_test(a_copy_from_memory_has_its_exported_symbols),
		cmocka_unit_test(a_stripped_go_program_has_symbols_and_frame_sizes),
		cmocka_unit_test(what_is_not_elf_is_refused_by_name),
		cmocka_unit_test(links_stay_inside_the_root),
	};
	return cmocka_run_group_tests(tests, enter_scratch_directory, remove_scratch_directory);
}
