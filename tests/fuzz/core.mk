# With a small stack, so that most of a seed is headers and notes.
$(BUILD)/seeds/core: tests/targets/tiny_crash.c
	mkdir -p $@
	gcc -O1 -g -static -nostdlib -Wl,--entry=begin,--build-id -o $@.program $<
	gdb -nx -batch -ex 'set exec-wrapper env -i prlimit --stack=20480' -ex run \
		-ex 'gcore $@/plain' $@.program >/dev/null 2>&1
	zstd -qf $@/plain
