TEST_PACKAGES += perl libperl-dev ruby ruby-dev python3-dev binutils \
	php-cli php-fpm php-dev python3-uvloop python3-aiohttp python3-gevent

# Other versions of the interpreters, and the profilers that the benchmark compares with.
RUNTIMES_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/stackshot/runtimes
fetched = $(foreach version,$2,$(RUNTIMES_CACHE)/$1-$(version)/bin/$1)
write_layouts = $(PYTHON) contrib/layouts/layouts.py $1 $2 src/runtime/$1/$1_layouts.inc \
	>$(BUILD)/layouts.inc && mv $(BUILD)/layouts.inc src/runtime/$1/$1_layouts.inc

RUNTIME_TESTS ?= $(wildcard tests/e2e/test_script*.py) \
	$(patsubst %,tests/e2e/test_%.py,java node php goroutines asyncio unseen_waits cores values)

.PHONY: fetch-runtimes test-runtimes layouts
fetch-runtimes:
	tests/runtimes/install $(RUNTIMES_CACHE)

test-runtimes: all fetch-runtimes
	STACKSHOT=$(abspath $(PROGRAM)) STACKSHOT_RUNTIMES=$(RUNTIMES_CACHE) \
		$(PYTHON) -m pytest $(PYTEST_FLAGS) -m "not alone" $(RUNTIME_TESTS)
	STACKSHOT=$(abspath $(PROGRAM)) STACKSHOT_RUNTIMES=$(RUNTIMES_CACHE) \
		$(PYTHON) -m pytest -m alone $(RUNTIME_TESTS)

layouts: fetch-runtimes
	@mkdir -p $(BUILD)
	$(call write_layouts,perl,$(call fetched,perl,5.26 5.30 5.32) /usr/bin/perl $(call fetched,perl,5.44))
	$(call write_layouts,ruby,$(call fetched,ruby,3.1 3.2))
	$(call write_layouts,python,$(call fetched,python,3.9 3.10 3.11 3.12 3.13 3.13t 3.14 3.14t))
	$(call write_layouts,php,$(call fetched,php,8.0 8.1) /usr/bin/php $(call fetched,php,8.5))

tidy/tests/targets/scripts/burner.c: TIDY_FLAGS = $(shell $(PKG_CONFIG) --cflags ruby | sed 's/-I/-isystem /g')

bench: export RUNTIMES_CACHE := $(RUNTIMES_CACHE)
