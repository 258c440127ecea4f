/* Line tables are written here from a known line for each instruction, and must give it back. */
#include "runtime/python/python_layout.h"
#include "runtime/ruby/ruby_layout.h"

#include "unit.h"

enum { TABLE_ADDRESS = 0x10000, INSTRUCTIONS = 1500, ROUNDS = 4, FIRST_LINE = 100000 };

static size_t read_table(void *source, uint64_t address, void *buffer, size_t size)
{
	const GByteArray *table = source;
	size_t offset = MIN(address - TABLE_ADDRESS, table->len);
	size = MIN(size, table->len - offset);
	memcpy(buffer, table->data + offset, size);
	return size;
}

static void put(GByteArray *table, int value)
{
	g_byte_array_append(table, &(uint8_t){ (uint8_t)value }, 1);
}

static void put_varint(GByteArray *table, unsigned value)
{
	for (; value >= 64; value >>= 6)
		put(table, 64 | (int)(value & 63));
	put(table, (int)value);
}

static void put_entry(GByteArray *table, GRand *random, int units, int step, bool has_line)
{
	int form = !has_line		  ? 15
		   : step == 0		  ? g_rand_int_range(random, 0, 11)
		   : step > 0 && step < 3 ? 10 + step
					  : g_rand_int_range(random, 13, 15);
	put(table, 128 | form << 3 | (units - 1));
	if (form == 13 || form == 14)
		put_varint(table, step < 0 ? -step * 2 + 1 : step * 2);
	int columns = form < 10 ? 1 : form < 13 ? 2 : form == 14 ? 3 : 0;
	while (columns--)
		put(table, g_rand_int_range(random, 0, 64));
}

/* A step that does not fit in a byte takes several pairs, of no length. */
static void put_pairs(GByteArray *table, uint32_t minor, int bytes, int step, bool has_line)
{
	for (int part; (part = CLAMP(step, -127, 127)) != step || minor == 9; step -= part) {
		put(table, 0);
		put(table, part);
		if (part == step) {
			step = 0;
			break;
		}
	}
	put(table, bytes);
	put(table, has_line ? step : -128);
}

static void check_python_table(uint32_t minor, GRand *random)
{
	g_autoptr(GByteArray) table = g_byte_array_new();
	uint32_t lines[INSTRUCTIONS + 8];
	int line = FIRST_LINE, count = 0;
	while (count < INSTRUCTIONS) {
		int units = g_rand_int_range(random, 1, 9);
		bool has_line = minor == 9 || g_rand_int_range(random, 0, 8);
		int reach = g_rand_boolean(random) ? 3 : 1000;
		int step = has_line ? g_rand_int_range(random, -reach, reach) : 0;
		line += step;
		if (minor >= 11)
			put_entry(table, random, units, step, has_line);
		else
			put_pairs(table, minor, 2 * units, step, has_line);
		while (units--)
			lines[count++] = has_line ? line : 0;
	}

	g_autoptr(Memory) memory = memory_new(USUAL_LOOK_BUDGET, USUAL_LOOK_PAGES);
	for (int i = 0; i < count; i++) {
		memory_begin_look(memory, read_table, table);
		assert_int_equal(python_line_at(memory, minor, (Range){ TABLE_ADDRESS, table->len },
						FIRST_LINE, 2 * i),
				 lines[i]);
	}
}

static void python_tables_give_each_instruction_its_line(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (int round = 0; round < 3 * ROUNDS; round++)
		check_python_table(9 + round % 3, random);
}

static void rubys_rank_counts_the_entries_so_far(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	g_autoptr(Memory) memory = memory_new(USUAL_LOOK_BUDGET, USUAL_LOOK_PAGES);
	for (int round = 1; round <= ROUNDS; round++) {
		struct {
			uint64_t listed[6];
			struct {
				uint64_t rank, word_ranks, bits[8];
			} blocks[3];
		} ranks = { 0 };
		uint64_t expected[INSTRUCTIONS], rank = 0;
		for (int i = 0; i < INSTRUCTIONS; i++) {
			uint64_t begins_entry = g_rand_int_range(random, 0, round) == 0;
			int bit = (i - 54) % 512;
			__auto_type block = &ranks.blocks[MAX(i - 54, 0) / 512];
			if (bit < 0)
				ranks.listed[i / 9] |= (rank + begins_entry) << i % 9 * 7;
			else if (bit == 0)
				block->rank = rank;
			else if (bit % 64 == 0)
				block->word_ranks |= (rank - block->rank) << (bit / 64 - 1) * 9;
			if (bit >= 0)
				block->bits[bit / 64] |= begins_entry << bit % 64;
			expected[i] = rank += begins_entry;
		}
		memory_begin_look(memory, read_table,
				  &(GByteArray){ (uint8_t *)&ranks, sizeof ranks });
		for (int i = 0; i < INSTRUCTIONS; i++)
			assert_int_equal(ruby_line_rank(memory, TABLE_ADDRESS, i), expected[i]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(python_tables_give_each_instruction_its_line),
		cmocka_unit_test(rubys_rank_counts_the_entries_so_far),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
