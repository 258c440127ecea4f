# Small libraries with each kind of unwind table.
$(BUILD)/seeds/unwind: tests/targets/blocked_frames.c tests/targets/awkward_stacks.c
	mkdir -p $@
	set -e; for source in $^; do \
		for flags in -O0 -Os -fno-asynchronous-unwind-tables -Wl,--no-eh-frame-hdr; do \
			gcc -Os -g1 -D_GNU_SOURCE -fPIC -fno-semantic-interposition -shared -nostdlib \
				-Wl,-z,noseparate-code,-z,norelro,-Bsymbolic $$flags \
				-o $@/$$(basename $$source .c)$$flags $$source; \
		done; \
	done
