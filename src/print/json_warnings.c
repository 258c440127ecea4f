#include "print/json_warnings.h"

void write_warning_table(JsonWriter *writer, const Warnings *warnings)
{
	table_begin(writer, "warnings");
	for_each (const Warning, warning, warnings->all) {
		table_row(writer, json_pack("{so so}", "code", text_value(warning->code), "message",
					    text_value(warning->message)));
	}
	table_end(writer);
}
