# libFuzzer lengthens inputs slowly, and an interpreter's structures need room.
$(BUILD)/seeds/script_memory:
	mkdir -p $@
	head -c 1025 /dev/zero >$@/zeros

$(BUILD)/seeds/runtimes:
	mkdir -p $@
	for which in 0 1 2 3 4; do { printf "\\00$$which"; seq 1000; } >$@/$$which; done
