$(BUILD)/seeds/probes: tests/targets/window_timers.c
	mkdir -p $@
	gcc -O2 -D_GNU_SOURCE -DSEMAPHORES -pthread -o $@.program $<
	objcopy --dump-section .note.stapsdt=$@/notes $@.program
	head -c 1024 /etc/ld.so.cache > $@/cache
