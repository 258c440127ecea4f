# fish completion for stackshot.

# Whether the line is for one of these commands, "main" being none, and has no "--" yet.
function __stackshot_in
    set -l words (commandline -opc)
    contains -- -- $words; and return 1
    set -l command main
    contains -- "$words[2]" top report annotate diff count probes; and set command $words[2]
    contains -- $command $argv
end

function __stackshot_launched_command
    set -l words (commandline -opc)
    set -l dashes (contains -i -- -- $words); or return
    set -e words[1..$dashes]
    complete -C (string join -- ' ' (string escape -- $words) (commandline -ct))
end

complete -c stackshot -f -a '(__stackshot_launched_command)'
complete -c stackshot -n '__stackshot_in report annotate diff probes' -F

set -l first -c stackshot -n 'test (count (commandline -opc)) = 1'
complete $first -a top -d 'The ranking, live'
complete $first -a report -d 'Report on saved runs'
complete $first -a annotate -d 'Lines and instructions with their samples'
complete $first -a diff -d 'What changed between two runs'
complete $first -a count -d 'Exact execution counts'
complete $first -a probes -d 'List USDT probes'

set -l general -c stackshot -n '__stackshot_in main top report annotate diff count probes'
complete $general -s h -l help -d 'Show the help'
complete $general -s V -l version -d 'Show the version'

set -l target -c stackshot -n '__stackshot_in main top count probes'
complete $target -s p -l pid -x -a '(__fish_complete_pids)' -d 'Attach to a process'
complete $target -s c -l command -x -a '(__fish_complete_command)' -d 'Launch a command'

set -l sampling -c stackshot -n '__stackshot_in main top'
complete $sampling -l cgroup -x -d 'A cgroup, a systemd unit or a container'
complete $sampling -s n -l shots -x -d 'How many looks at every thread'
complete $sampling -s r -l rate -x -d 'Mean shots a second'
complete $sampling -s d -l duration -x -d 'Sample for this long'
complete $sampling -l delay -x -d 'Wait this long first'
complete $sampling -l children -d 'Descendants too'
complete $sampling -l no-children -d 'No descendants'
complete $sampling -l no-pause -d 'Never stop a thread'
complete $sampling -l pause-all -d 'Stop all threads together'
complete $sampling -l native-only -d 'No Perl, Ruby or Python frames'
complete $sampling -l seed -x -d 'Repeat the same random gaps'

set -l views -c stackshot -n '__stackshot_in main top report annotate'
complete $views -l by -x -a 'line thread process' -d 'What to rank'
complete $views -l stacks -d 'Whole stacks, commonest first'
complete $views -l split -x -d 'Rank the values of an argument'
complete $views -l args -d 'Whole stacks with their arguments'
complete $views -l stalls -d 'Only samples inside stalls'
complete $views -l slower-than -x -d 'Only longer stalls or windows'
complete $views -l from -x -d 'Only from this time'
complete $views -l to -x -d 'Only until this time'

set -l filters -c stackshot -n '__stackshot_in main top report annotate diff'
complete $filters -l by -x -a 'site function module' -d 'What to rank'
complete $filters -l idle -d 'Idle samples too'
complete $filters -l cpu -d 'Only running samples'
complete $filters -l tasks -d 'goroutines and asyncio tasks in place of threads'
complete $filters -l thread -x -d 'Only threads of that name or id'
complete $filters -l focus -x -d 'Only stacks through that function'

complete -c stackshot -n '__stackshot_in main top report annotate diff count' \
    -l all -d 'Every row, nothing folded'
complete -c stackshot -n '__stackshot_in main top report annotate diff count' \
    -l unmasked -d 'Keep secrets and literals'
complete -c stackshot -n '__stackshot_in main report annotate diff count probes' \
    -s j -l json -d 'JSON on standard output'
complete -c stackshot -n '__stackshot_in main top report diff count' \
    -s o -l output -r -F -d 'Also write a file'
complete -c stackshot -n '__stackshot_in main top report' \
    -l format -x -a 'text json html svg folded pprof speedscope gecko' -d 'Format of the output'

set -l parts -c stackshot -n '__stackshot_in main'
complete $parts -l core -r -F -d 'A core file'
complete $parts -l sysroot -x -a '(__fish_complete_directories)' -d 'Where its binaries are'
complete $parts -l every -x -d 'Write the outputs afresh this often'
complete $parts -l keep -x -d 'Keep only so many parts'

set -l windows -c stackshot -n '__stackshot_in main'
complete $windows -l during -x -d 'Only while this function is running'
complete $windows -l begin -x -d 'Where a window begins'
complete $windows -l end -x -d 'Where a window ends'
complete $windows -l cancel -x -d 'Where a window is dropped'
complete $windows -l window-scope -x -a 'thread process' -d 'What a window belongs to'

set -l names -c stackshot -n '__stackshot_in main top annotate count probes'
complete $names -l debug-dir -x -a '(__fish_complete_directories)' -d 'Also look here for debug files'
complete $names -l debuginfod -d 'Fetch missing debug files'

set -l annotate -c stackshot -n '__stackshot_in annotate'
complete $annotate -l binary -r -F -d 'The sampled file, if it has moved'
complete $annotate -l source-dir -x -a '(__fish_complete_directories)' -d 'Look here for the source first'

set -l count -c stackshot -n '__stackshot_in count'
complete $count -s f -l function -x -d 'Count these functions'
complete $count -l module -x -d 'Count every function of this file'
