# The call sites that the text report shows, as tab-separated columns.
#   jq -r -f sites.jq run.json
.sites[]
| select(.notable)
| [
    "\(.fraction * 100 | round)%",
    .function,
    (if .line then "\(.file):\(.line)" else .module end),
    .callee
  ]
| @tsv
