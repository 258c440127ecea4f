# libFuzzer lengthens inputs slowly, and an interpreter's structures need room.
$(BUILD)/seeds/script_memory:
	mkdir -p $@
	head -c 1025 /dev/zero >$@/zeros
