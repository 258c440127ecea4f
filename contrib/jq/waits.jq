# What threads wait for, idle ones aside, as the mean number of threads that wait.
#   jq -f waits.jq run.json
.summary.shots as $shots
| [.samples[] | select(.state == "blocked" and (.idle | not))]
| group_by([.syscall, .waiting_on])
| map({syscall: .[0].syscall, waiting_on: .[0].waiting_on, threads: ((map(.count) | add) / $shots)})
| sort_by(-.threads)
