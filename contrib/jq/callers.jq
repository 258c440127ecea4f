# The lines that call a function, with their samples.
#   jq -f callers.jq --arg function fsync run.json
[.sites[] | select(.callee == $function) | {function, file, line, samples, fraction}]
