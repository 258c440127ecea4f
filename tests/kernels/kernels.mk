TEST_PACKAGES += $(if $(filter test-kernels test-large-machine,$(MAKECMDGOALS)),qemu-system-x86)

# More arguments for pytest. Files among them replace the usual ones.
GUEST_TESTS ?=
GUEST_SECONDS ?= 1800
GUEST_PROGRAM ?= $(PROGRAM)
GUEST := $(BUILD)/kernels

$(GUEST)/kernel.deb: tests/kernels/download | $(filter deps,$(MAKECMDGOALS))
	$(BRIEFLY)tests/kernels/download $(@D) amd64

%/initramfs: %/kernel.deb $(addprefix tests/kernels/,make-boot-files init modules)
	$(BRIEFLY)tests/kernels/make-boot-files $(@D)

GUEST_PYTEST = tests/kernels/run-in-guest $(GUEST) $(GUEST_SECONDS) $(GUEST_PROGRAM) \
	tests/kernels/run-pytest $(PYTHON)

.PHONY: test-kernels test-large-machine
test-kernels: all $(GUEST)/initramfs
	@$(GUEST_PYTEST) $(GUEST_TESTS)

test-large-machine: all $(GUEST)/initramfs
	@GUEST_CPUS=3 GUEST_BOOT="possible_cpus=1100 hugepages=4" \
		$(GUEST_PYTEST) tests/kernels/large_machine.py
