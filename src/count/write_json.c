#include "count/write.h"
#include "print/json_warnings.h"

static void write_summary(JsonWriter *writer, const Counts *counts)
{
	const Summary *summary = &counts->run->summary;
	document_member(
		writer, "summary",
		json_pack("{so si so so so so sb sI sI ss}", "command",
			  words_value(summary->command), "pid", summary->pid, "host",
			  text_value(summary->host), "started", text_value(summary->started),
			  "wall_seconds", real_value(summary->wall_seconds), "exit_code",
			  count_value(summary->exit_code), "interrupted", counts->was_interrupted,
			  "instructions", (json_int_t)counts->executed, "stops",
			  (json_int_t)counts->stops, "unit", "executions"));
}

static void write_functions(JsonWriter *writer, const Counts *counts)
{
	table_begin(writer, "functions");
	json_int_t id = 0;
	for_each (FunctionCount, function, counts->functions)
		table_row(writer,
			  json_pack("{sI ss ss ss so so so sb}", "id", id++, "function",
				    function->name, "full_name", function->full_name, "module",
				    function->module, "address", address_value(function->address),
				    "calls", count_value(function->calls), "instructions",
				    count_value(function->executed), "single_stepped",
				    function->was_stepped));
	table_end(writer);
}

/* The fields that a block shares with its first instruction. */
static json_t *place_row(const Counts *counts, guint function_id, guint index)
{
	const FunctionCount *function = counts->functions->pdata[function_id];
	const InstructionCount *instruction = instruction_of(function, index);
	return json_pack("{ss si so so so so so}", "function", function->name, "function_id",
			 function_id, "offset", count_value(instruction->offset), "address",
			 address_value(function->address + instruction->offset), "file",
			 text_value(instruction->file), "line", positive_value(instruction->line),
			 "count", count_value(instruction->count));
}

static void write_blocks(JsonWriter *writer, const Counts *counts)
{
	table_begin(writer, "blocks");
	for (guint id = 0; id < counts->functions->len; id++) {
		const FunctionCount *function = counts->functions->pdata[id];
		for (guint i = 0; i < function->blocks->len; i++) {
			const BlockCount *block = &g_array_index(function->blocks, BlockCount, i);
			json_t *row = place_row(counts, id, block->first);
			json_object_set_new(row, "length", json_integer(block->length));
			json_object_set_new(row, "instructions",
					    count_value(block->count * block->length));
			table_row(writer, row);
		}
	}
	table_end(writer);
}

static void write_instructions(JsonWriter *writer, const Counts *counts)
{
	table_begin(writer, "instructions");
	for (guint id = 0; id < counts->functions->len; id++) {
		const FunctionCount *function = counts->functions->pdata[id];
		for (guint i = 0; i < function->instructions->len; i++) {
			json_t *row = place_row(counts, id, i);
			json_object_set_new(row, "mnemonic",
					    text_value(instruction_of(function, i)->mnemonic));
			json_object_set_new(row, "text",
					    text_value(instruction_of(function, i)->text));
			table_row(writer, row);
		}
	}
	table_end(writer);
}

bool write_counts_json(const Report *report, FILE *out, GError **error)
{
	const Counts *counts = ((const CountsReport *)report)->counts;
	JsonWriter writer = document_begin(out, "stackshot-count", 1);
	write_summary(&writer, counts);
	write_warning_table(&writer, counts->run->warnings);
	write_functions(&writer, counts);
	table_begin(&writer, "mnemonics");
	for_each (MnemonicCount, row, counts->mnemonics)
		table_row(&writer, json_pack("{ss so}", "mnemonic", row->mnemonic, "count",
					     count_value(row->count)));
	table_end(&writer);
	write_blocks(&writer, counts);
	write_instructions(&writer, counts);
	document_end(&writer);
	return true;
}
