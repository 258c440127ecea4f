# Builds for AArch64 with clang, and tests that in an emulated guest. All that is AArch64's is
# unpacked in the build folder: gcc's cross compiler cannot be installed beside gcc-multilib.
TEST_PACKAGES += clang lld llvm $(if $(filter test-aarch64,$(MAKECMDGOALS)),qemu-system-arm)

AARCH64_SECONDS ?= 5400
CROSS_UNIT_TESTS := instruction_aarch64 probes stack_copy switch_log transfer values waits way_out
CROSS := $(BUILD)/aarch64
CROSS_LIBRARIES := $(filter %-dev,$(BUILD_PACKAGES)) libcmocka-dev
CROSS_GUEST_PACKAGES := base-files base-passwd bash coreutils dash debianutils diffutils findutils \
	grep gzip libc-bin mawk ncurses-base procps sed tar util-linux \
	binutils clang g++ gcc gdb golang-go jq libc6-dbg libgmp-dev libssl-dev lld make mold musl-tools \
	nodejs perl php-dev php-fpm python3-dev redis-server ruby ruby-dev sqlite3 strace systemtap-sdt-dev zstd \
	python3-fastjsonschema python3-pytest python3-pytest-xdist python3-selenium

$(CROSS)/libraries.done: tests/aarch64/make-root | $(filter deps,$(MAKECMDGOALS))
	$(BRIEFLY)tests/aarch64/make-root $(CROSS)/libraries $(CROSS_LIBRARIES) libgcc-$$(gcc -dumpversion)-dev
	@touch $@

$(CROSS)/root.done: $(addprefix tests/aarch64/,make-root configure-root aarch64.mk) \
		| $(filter deps,$(MAKECMDGOALS))
	$(BRIEFLY)tests/aarch64/make-root $(CROSS)/root $(CROSS_LIBRARIES) $(CROSS_GUEST_PACKAGES)
	@tests/aarch64/configure-root $(CROSS)/root $(PYTHON)
	@touch $@

$(CROSS)/boot/kernel.deb: tests/kernels/download | $(filter deps,$(MAKECMDGOALS))
	$(BRIEFLY)tests/kernels/download $(@D) arm64

CROSS_SYSROOT = $(abspath $(CROSS)/libraries)
CROSS_TARGET = --target=aarch64-linux-gnu --sysroot=$(CROSS_SYSROOT)
# clang takes a variable that is only there to be cleaned up for an unused one.
CROSS_MAKE = PKG_CONFIG_SYSROOT_DIR=$(CROSS_SYSROOT) \
	PKG_CONFIG_LIBDIR=$(CROSS_SYSROOT)/usr/lib/aarch64-linux-gnu/pkgconfig:$(CROSS_SYSROOT)/usr/share/pkgconfig \
	$(MAKE) --no-print-directory MACHINE=aarch64 BUILD=$(CROSS)/build OBJCOPY=llvm-objcopy \
	CC="clang $(CROSS_TARGET) -fuse-ld=lld -Qunused-arguments" CFLAGS="$(CFLAGS) -Wno-unused-variable"

.PHONY: cross-aarch64 lint-aarch64 test-aarch64
cross-aarch64: $(CROSS)/libraries.done
	+@$(CROSS_MAKE) all

# The files that `make lint` cannot compile here.
lint-aarch64: cross-aarch64
	+@$(CROSS_MAKE) TIDY_FLAGS="$(CROSS_TARGET)" $(addprefix tidy/,$(call sources_named,-name '*_aarch64.c'))

test-aarch64: cross-aarch64 $(CROSS)/root.done $(CROSS)/boot/initramfs
	+@$(CROSS_MAKE) $(CROSS_UNIT_TESTS:%=$(CROSS)/build/tests/unit/test_%)
	@GUEST_ROOT=$(CROSS)/root tests/kernels/run-in-guest $(CROSS)/boot $(AARCH64_SECONDS) \
		$(CROSS)/build/stackshot tests/aarch64/run-tests $(GUEST_TESTS)
