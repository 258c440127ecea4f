TEST_PACKAGES += libcmocka-dev python3-pytest python3-pytest-xdist python3-jsonschema g++ \
	python3-fastjsonschema libc6-dbg ruby ruby-dev jq strace gdb zstd procps util-linux \
	clang clang-format clang-tidy flake8 shellcheck mypy

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(filter-out $(FOREIGN),$(wildcard tests/unit/test_*.c)))
UNIT_HELPERS := $(patsubst %.c,$(BUILD)/%.o,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))
PYTEST_FLAGS ?= -n 3 --dist loadgroup
TOGETHER_FLAGS ?= -m "not alone"
ALONE_FLAGS ?= -m alone
# In CI, a skip for anything but the lack of root is a failure.
PYTEST = STACKSHOT=$(abspath $(PROGRAM)) PYTHONPATH=tests/e2e $(PYTHON) -m pytest \
	$(if $(STRICT),-p expected_skips)

.PHONY: test test-unit test-e2e lint lint-format lint-scripts format
test: test-unit test-e2e

$(BUILD)/tests/unit/helpers.a: $(UNIT_HELPERS)
	rm -f $@
	$(AR) rcs $@ $^

$(UNIT_TESTS): %: %.o $(BUILD)/tests/unit/helpers.a $(CORE)
	$(BRIEFLY)$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ -lcmocka $(ALL_LIBS)

test-unit: $(UNIT_TESTS)
	@set -e; for test in $^; do $$test; done

test-e2e: all
	$(PYTEST) $(PYTEST_FLAGS) $(TOGETHER_FLAGS) tests/e2e
	$(PYTEST) $(ALONE_FLAGS) tests/e2e

sources_named = $(shell find $(wildcard src include tests contrib .ci) -type f \( $1 \) | sort)
C_FILES = $(call sources_named,-name '*.[ch]' -o -name '*.cc')
SHELL_FILES = $(shell grep -rlE '^.!/(usr/)?bin/(env )?(ba)?sh' src tests contrib .ci)
TYPED_PYTHON = $(filter-out tests/%,$(call sources_named,-name '*.py'))
TIDY_GOALS := $(patsubst %,tidy/%,$(filter-out $(FOREIGN),$(call sources_named,-name '*.c')))

.PHONY: $(TIDY_GOALS)
lint: lint-format lint-scripts $(TIDY_GOALS)

lint-format: | check-libraries
	@clang-format --dry-run -Werror $(C_FILES)

lint-scripts: | check-libraries
	$(PYTHON) -m flake8 .
	shellcheck $(SHELL_FILES)
	tests/check-layers
	$(if $(TYPED_PYTHON),$(PYTHON) -m mypy --strict --cache-dir $(BUILD)/mypy $(TYPED_PYTHON))

# The analyzer's default budget for a function would take a third of CI's time.
TIDY_BUDGET := -Xclang -analyzer-config -Xclang max-nodes=20000
$(TIDY_GOALS): tidy/%: | check-libraries $(GENERATED)
	@clang-tidy --quiet $* -- -std=gnu11 $(ALL_CPPFLAGS) $(TIDY_BUDGET) $(TIDY_FLAGS) 2>/dev/null

format:
	clang-format -i $(C_FILES)
