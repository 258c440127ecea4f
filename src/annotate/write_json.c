#include "annotate/annotation.h"
#include "print/json_warnings.h"

static json_t *with_weight(json_t *row, const Annotation *annotation, const Weight *weight)
{
	json_object_set_new(row, "samples", count_value(weight->samples));
	json_object_set_new(row, "self_samples", count_value(weight->self_samples));
	json_object_set_new(row, "fraction",
			    real_value(share_of(annotation->selection, weight->samples)));
	json_object_set_new(row, "self_fraction",
			    real_value(share_of(annotation->selection, weight->self_samples)));
	return row;
}

static void write_function(JsonWriter *writer, const Annotation *annotation, guint id)
{
	const AnnotatedFunction *function = annotation->functions->pdata[id];
	const Frame *frame = function->frame;
	json_t *row = json_pack(
		"{si ss so so so so so ss}", "id", id, "function", frame->function, "full_name",
		text_value(frame->full_name), "file", text_value(frame->file), "module",
		text_value(module_name_of(frame)), "address", address_value(function->start),
		"inlined_into", text_value(function->host ? function->host->function : NULL),
		"language", language_names[frame->language]);
	table_row(writer, with_weight(row, annotation, &function->weight));
}

static void write_lines(JsonWriter *writer, const Annotation *annotation, guint id)
{
	const AnnotatedFunction *function = annotation->functions->pdata[id];
	for_each (AnnotatedLine, line, function->lines) {
		json_t *row = json_pack("{si ss ss so so}", "function_id", id, "function",
					line->function, "file", line->file, "line",
					positive_value(line->line), "text", text_value(line->text));
		table_row(writer, with_weight(row, annotation, &line->weight));
	}
}

static void write_instructions(JsonWriter *writer, const Annotation *annotation, guint id)
{
	const AnnotatedFunction *function = annotation->functions->pdata[id];
	for_each (AnnotatedInstruction, instruction, function->instructions) {
		const AnnotatedLine *line = instruction->line;
		int64_t offset = function->start == NO_ADDRESS
					 ? -1
					 : (int64_t)(instruction->address - function->start);
		json_t *row = json_pack("{si so so so so so}", "function_id", id, "address",
					address_value(instruction->address), "offset",
					count_value(offset), "text", text_value(instruction->text),
					"file", text_value(line ? line->file : NULL), "line",
					positive_value(line ? line->line : 0));
		table_row(writer, with_weight(row, annotation, &instruction->weight));
	}
}

void write_annotation_json(const Annotation *annotation, FILE *out)
{
	static const struct {
		const char *key;
		void (*write)(JsonWriter *writer, const Annotation *annotation, guint id);
	} tables[] = {
		{ "functions", write_function },
		{ "lines", write_lines },
		{ "instructions", write_instructions },
	};
	JsonWriter writer = document_begin(out, "stackshot-annotate", 1);
	json_t *summary = json_pack("{so so}", "function", text_value(annotation->glob),
				    "ranked_samples", count_value(annotation->selection->samples));
	document_member(&writer, "summary", with_weight(summary, annotation, &annotation->weight));
	write_warning_table(&writer, annotation->warnings);
	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
		table_begin(&writer, tables[i].key);
		for (guint id = 0; id < annotation->functions->len; id++)
			tables[i].write(&writer, annotation, id);
		table_end(&writer);
	}
	document_end(&writer);
}
