GENERATED += $(BUILD)/generated/syscall_names.inc

$(BUILD)/generated/syscall_names.inc: | check-libraries
	@mkdir -p $(@D)
	echo '#include <asm/unistd.h>' | $(CC) -E -dM - | \
		sed -n 's/^#define __NR_\([a-z0-9_]*\) \([0-9]*\)$$/[\2] = "\1",/p' >$@
