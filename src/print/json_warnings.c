#include "print/json_warnings.h"

void write_warning_table(JsonWriter *writer, const GArray *warnings)
{
	table_begin(writer, "warnings");
	for (guint i = 0; i < warnings->len; i++) {
		const Warning *warning = &g_array_index(warnings, Warning, i);
		table_row(writer, json_pack("{so so}", "code", text_value(warning->code), "message",
					    text_value(warning->message)));
	}
	table_end(writer);
}
