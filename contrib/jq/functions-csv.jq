# Every function with its share, for a spreadsheet.
#   jq -r -f functions-csv.jq run.json
# Names come from the target, so control characters are spelt out, as %1B.
def shown: if type == "string" then gsub("(?<c>[\\p{Cc}\\p{Cf}])"; .c | @uri) else . end;
# A spreadsheet runs a cell that begins like a formula, and some begin a cell at each semicolon.
def inert: if test("^[\\s\"]*[-+=@]") then "'" + . else . end;
def cell: shown | if type == "string" then split(";") | map(inert) | join(";") else . end;

["function", "module", "samples", "self_samples", "fraction", "low", "high"] as $columns
| $columns, (.functions[] | [.[$columns[]] | cell])
| @csv
