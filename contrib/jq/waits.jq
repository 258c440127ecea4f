# What threads wait for, idle ones aside, as the mean number of threads that wait.
#   jq -f waits.jq run.json
# Names come from the target, so control characters are spelt out, as %1B.
def shown: if type == "string" then gsub("(?<c>[\\p{Cc}\\p{Cf}])"; .c | @uri) else . end;

.summary.shots as $shots
| [.samples[] | select(.state == "blocked" and (.idle | not))]
| group_by([.syscall, .waiting_on])
| map({syscall: .[0].syscall, waiting_on: .[0].waiting_on, threads: ((map(.count) | add) / $shots)})
| map(map_values(shown))
| sort_by(-.threads)
