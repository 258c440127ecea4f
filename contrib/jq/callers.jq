# The lines that call a function, with their samples.
#   jq -f callers.jq --arg function fsync run.json
# Names come from the target, so control characters are spelt out, as %1B.
def shown: if type == "string" then gsub("(?<c>[\\p{Cc}\\p{Cf}])"; .c | @uri) else . end;

[.sites[] | select(.callee == $function) | {function, file, line, samples, fraction}]
| map(map_values(shown))
