#compdef stackshot

_stackshot() {
	local -a target sampling whole filters views parts json output format windows names general verbs
	local keys="site line function module thread process" command=
	verbs=(
		'top:the ranking, live'
		'report:report on saved runs'
		'annotate:lines and instructions with their samples'
		'diff:what changed between two runs'
		'count:exact execution counts'
		'probes:list USDT probes'
	)
	if (( CURRENT > 2 && ${verbs[(I)${(b)words[2]}:*]} )); then
		command=$words[2]
		shift words
		(( CURRENT-- ))
	fi
	local dashes=${words[(ie)--]}
	if (( dashes < CURRENT )); then
		shift $dashes words
		(( CURRENT -= dashes ))
		_normal
		return
	fi
	[[ $command == diff ]] && keys="site function module"

	target=(
		'*'{-p+,--pid=}'[attach to a process]:process:_pids'
		'(-c --command)'{-c+,--command=}'[launch a command]:command:_cmdstring'
	)
	sampling=(
		'*--cgroup=[a cgroup, a systemd unit or a container]:cgroup: '
		'(-n --shots)'{-n+,--shots=}'[how many looks at every thread]:shots: '
		'(-r --rate)'{-r+,--rate=}'[mean shots a second]:rate: '
		'(-d --duration)'{-d+,--duration=}'[sample for this long]:time (10s, 1.5m, 250ms): '
		'--delay=[wait this long first]:time (10s, 1.5m, 250ms): '
		'(--no-children)--children[descendants too]'
		'(--children)--no-children[no descendants]'
		'(--pause-all)--no-pause[never stop a thread]'
		'(--no-pause)--pause-all[stop all threads together]'
		'--native-only[no frames or tasks of other languages]'
		'--seed=[repeat the same random gaps]:seed: '
	)
	whole=('--all[every row, nothing folded]' '--unmasked[keep secrets and literals]')
	filters=(
		"--by=[what to rank]:key:($keys)"
		'(--cpu)--idle[idle samples too]'
		'(--idle)--cpu[only running samples]'
		'--tasks[goroutines and asyncio tasks in place of threads]'
		'--thread=[only threads of that name or id]:glob: '
		'--focus=[only stacks through that function]:glob: '
		$whole
	)
	views=(
		$filters
		'--stacks[whole stacks, commonest first]'
		'*--split=[rank the values of an argument]:function\:argument: '
		'--args[whole stacks with their arguments]'
		'--stalls[only samples inside stalls]'
		'--slower-than=[only longer stalls or windows]:time (10s, 1.5m, 250ms): '
		'--from=[only from this time]:time (2.5, 10m, 14\:03): '
		'--to=[only until this time]:time (2.5, 10m, 14\:03): '
	)
	parts=(
		'--every=[write the outputs afresh this often]:time (10s, 1.5m, 250ms): '
		'--keep=[keep only so many parts]:parts: '
	)
	json=('(-j --json)'{-j,--json}'[JSON on standard output]')
	output=('*'{-o+,--output=}'[also write a file]:file:_files')
	format=('--format=[format of the output]:format:(text json html svg folded pprof speedscope gecko)')
	windows=(
		'--during=[only while this function is running]:function: '
		'--begin=[where a window begins]:function or probe: '
		'--end=[where a window ends]:function or probe: '
		'--cancel=[where a window is dropped]:function or probe: '
		'--window-scope=[what a window belongs to]:scope:(thread process)'
	)
	names=(
		'*--debug-dir=[also look here for debug files]:folder:_files -/'
		'--debuginfod[fetch missing debug files]'
	)
	general=('(- *)'{-h,--help}'[show the help]' '(- *)'{-V,--version}'[show the version]')

	local run='saved run:_files -g "*.json(|.gz)(-.)"'
	case $command in
	top) _arguments $general $target $sampling $views $output $format $names ;;
	report) _arguments $general $views $json $output $format "*:$run" ;;
	annotate)
		_arguments $general $views $json $names \
			'*--binary=[the sampled file, if it has moved]:file:_files' \
			'*--source-dir=[look here for the source first]:folder:_files -/' \
			'1:function: ' "2:$run"
		;;
	diff) _arguments $general $filters $json $output "1:$run" "2:$run" ;;
	count)
		_arguments $general $target $json $output $names $whole \
			'*'{-f+,--function=}'[count these functions]:glob: ' \
			'*--module=[count every function of this file]:glob: '
		;;
	probes) _arguments $general $target $json $names '1:binary:_files' '2:glob: ' ;;
	*)
		if (( CURRENT == 2 )) && [[ $PREFIX != -* ]]; then
			_describe command verbs
		else
			_arguments $general $target $sampling $views $json $output $format \
				$parts $windows $names '--core=[a core file]:core:_files' \
				'--sysroot=[where its binaries are]:folder:_files -/'
		fi
		;;
	esac
}

# Loaded from $fpath, this file is the body of the function; sourced, it only defines it.
if [[ $funcstack[1] == _stackshot ]]; then
	_stackshot "$@"
else
	compdef _stackshot stackshot
fi
