#!/bin/bash
# Spends its time in each way that a script can, and prints how much by its own clock.
lap() {
	local now=${EPOCHREALTIME/[.,]/}
	spent[$1]=$((now - last))
	last=$now
}

rest() {
	sleep 0.5 # NAPS
}

declare -A spent
last=${EPOCHREALTIME/[.,]/}
began=$last
for _ in {1..150}; do
	field=$(echo a,b | cut -d, -f2) # FORKS
done
lap FORKS
rest # CALLS
lap NAPS
for word in $(sleep 0.3); do # SUBSTITUTES
	echo "$word$field"
done
lap SUBSTITUTES
while ((${EPOCHREALTIME/[.,]/} < last + 400000)); do :; done # SPINS
lap SPINS
for name in "${!spent[@]}"; do
	echo "share $name $((1000 * spent[$name] / (last - began)))"
done
