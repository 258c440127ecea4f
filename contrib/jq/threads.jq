# Each thread's samples by state, with the thread that ran most first.
#   jq -f threads.jq run.json
# Names come from the target, so control characters are spelt out, as %1B.
def shown: if type == "string" then gsub("(?<c>[\\p{Cc}\\p{Cf}])"; .c | @uri) else . end;
def key: "\(.run) \(.pid) \(.reuse) \(.tid) \(.tid_reuse)";

(reduce .samples[] as $row ({};
  .[$row | key][if $row.idle then "idle" else $row.state end] += $row.count)) as $counts
| [.threads[] | {pid, tid, name, running: 0, blocked: 0, stopped: 0, idle: 0} + $counts[key]]
| map(map_values(shown))
| sort_by(-.running)
