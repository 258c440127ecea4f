# bash completion for stackshot. It needs the bash-completion package.
# shellcheck shell=bash

_stackshot_options() {
	local target="-p --pid -c --command"
	local sampling="--cgroup -n --shots -r --rate -d --duration --delay --children --no-children
		--no-pause --pause-all --native-only --seed"
	local filters="--by --idle --cpu --tasks --thread --focus --all --unmasked"
	local views="$filters --stacks --split --args --stalls --slower-than --from --to"
	local windows="--during --begin --end --cancel --window-scope"
	local names="--debug-dir --debuginfod"
	local json="-j --json" files="-o --output --format"
	case $1 in
	top) echo "$target $sampling $views $files $names" ;;
	report) echo "$views $json $files" ;;
	annotate) echo "--binary --source-dir $views $json $names" ;;
	diff) echo "$filters $json -o --output" ;;
	count) echo "-f --function --module $target $json -o --output --all --unmasked $names" ;;
	probes) echo "$target $json $names" ;;
	*) echo "$target $sampling $views $json $files --every --keep --core --sysroot $windows $names" ;;
	esac
	echo "-h --help -V --version"
}

_stackshot_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur")
}

_stackshot() {
	# shellcheck disable=SC2034 # _init_completion sets them all
	local cur prev words cword split i
	_init_completion -s || return
	for ((i = 1; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == -- ]]; then
			_command_offset $((i + 1))
			return
		fi
	done

	case ${words[1]}:$prev in
	diff:--by) _stackshot_offer "site function module" ;;
	*:--by) _stackshot_offer "site line function module thread process" ;;
	*:--format) _stackshot_offer "text json html svg folded pprof speedscope gecko" ;;
	*:--window-scope) _stackshot_offer "thread process" ;;
	*:-p | *:--pid) _stackshot_offer "$(cd /proc && echo [0-9]*)" ;;
	*:-c | *:--command)
		compopt -o filenames
		mapfile -t COMPREPLY < <(compgen -c -- "$cur")
		;;
	*:-o | *:--output | *:--binary | *:--core) _filedir ;;
	*:--debug-dir | *:--source-dir | *:--sysroot) _filedir -d ;;
	*:-[nrdf] | *:--shots | *:--rate | *:--duration | *:--delay | *:--seed | *:--thread | \
		*:--focus | *:--split | *:--during | *:--begin | *:--end | *:--cancel | *:--slower-than | \
		*:--function | *:--module | *:--from | *:--to | *:--every | *:--keep | *:--cgroup) ;;
	*)
		if [[ $cur == -* ]]; then
			_stackshot_offer "$(_stackshot_options "${words[1]}")"
		elif ((cword == 1)); then
			_stackshot_offer "top report annotate diff count probes"
		elif [[ ${words[1]} =~ ^(report|annotate|diff)$ ]]; then
			_filedir '@(json|json.gz)'
		elif [[ ${words[1]} == probes ]]; then
			_filedir
		fi
		;;
	esac
}

complete -F _stackshot stackshot
