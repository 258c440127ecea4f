# The call sites that the text report shows, as tab-separated columns.
#   jq -r -f sites.jq run.json
# Names come from the target, so control characters are spelt out, as %1B.
def shown: if type == "string" then gsub("(?<c>[\\p{Cc}\\p{Cf}])"; .c | @uri) else . end;
# A spreadsheet runs a cell that begins like a formula, and some begin a cell at each semicolon.
def inert: if test("^[\\s\"]*[-+=@]") then "'" + . else . end;
def cell: shown | if type == "string" then split(";") | map(inert) | join(";") else . end;

.sites[]
| select(.notable)
| [
    "\(.fraction * 100 | round)%",
    .function,
    (if .line then "\(.file):\(.line)" else .module end),
    .callee
  ]
| map(cell)
| @tsv
