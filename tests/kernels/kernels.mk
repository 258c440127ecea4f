TEST_PACKAGES += $(if $(filter test-kernels,$(MAKECMDGOALS)),qemu-system-x86)

# More arguments for pytest. Files among them replace the usual ones.
GUEST_TESTS ?=
GUEST_SECONDS ?= 1800
GUEST_PROGRAM ?= $(PROGRAM)
GUEST := $(BUILD)/kernels

$(GUEST)/kernel.deb: tests/kernels/download | $(filter deps,$(MAKECMDGOALS))
	$(BRIEFLY)tests/kernels/download $(GUEST)

$(GUEST)/initramfs: $(GUEST)/kernel.deb $(addprefix tests/kernels/,make-boot-files init modules)
	$(BRIEFLY)tests/kernels/make-boot-files $(GUEST)

.PHONY: test-kernels
test-kernels: all $(GUEST)/initramfs
	@tests/kernels/run-in-guest $(GUEST) $(GUEST_SECONDS) $(GUEST_PROGRAM) \
		tests/kernels/run-pytest $(PYTHON) $(GUEST_TESTS)
