# Every function with its share, for a spreadsheet.
#   jq -r -f functions-csv.jq run.json
["function", "module", "samples", "self_samples", "fraction", "low", "high"] as $columns
| $columns, (.functions[] | [.[$columns[]]])
| @csv
