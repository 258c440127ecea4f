VERSION := 1.0.0
PREFIX ?= /usr/local
BUILD ?= build
MACHINE := $(shell uname -m)
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
# Debian's own, which sees the python3-* packages that `make deps` installs.
PYTHON ?= /usr/bin/python3

# pkg-config name = Debian package
LIBRARIES := glib-2.0=libglib2.0-dev jansson=libjansson-dev libdw=libdw-dev libelf=libelf-dev \
	libunwind-ptrace=libunwind-dev libunwind-generic=libunwind-dev capstone=libcapstone-dev \
	liblzma=liblzma-dev zlib=zlib1g-dev libzstd=libzstd-dev ncursesw=libncurses-dev
# The oldest that work. docs/installing.md has them too.
OLDEST_LIBRARIES := glib-2.0=2.68 libdw=0.176 libelf=0.176
OLDEST_KERNEL_HEADERS := 5,11
library_name = $(firstword $(subst =, ,$1))
library_package = $(lastword $(subst =, ,$1))
LIBRARY_NAMES := $(foreach library,$(LIBRARIES),$(call library_name,$(library)))
# libdw needs bzip2 when it is linked statically.
BUILD_PACKAGES := gcc libc6-dev pkg-config libiberty-dev libbz2-dev \
	$(sort $(foreach library,$(LIBRARIES),$(call library_package,$(library))))

# Asked for on first use, because `make deps demo` installs the libraries after make has started.
once = $(eval $1 := $$(shell $2))$($1)
LIBRARY_CFLAGS = $(call once,LIBRARY_CFLAGS,$(PKG_CONFIG) --cflags $(LIBRARY_NAMES) | sed 's/-I/-isystem /g')
LIBRARY_LIBS = $(call once,LIBRARY_LIBS,$(PKG_CONFIG) --libs $(LIBRARY_NAMES))

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes \
	-Wno-unused-parameter -Wno-missing-field-initializers
# With these, a use of anything that the oldest GLib lacks is a warning.
GLIB_API := -DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_68 -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_68
ALL_CPPFLAGS = -D_GNU_SOURCE -DSTACKSHOT_VERSION='"$(VERSION)"' $(GLIB_API) -Isrc -Iinclude \
	-I$(BUILD)/generated $(LIBRARY_CFLAGS) $(CPPFLAGS)
ALL_CFLAGS = -std=gnu11 -fsigned-char -pthread -fPIC -fvisibility=hidden $(WARNINGS) $(CFLAGS)
ALL_LIBS = -Wl,--as-needed $(LIBRARY_LIBS) -liberty -lm $(LDLIBS)

# A file whose name ends in a machine's is only for that one, and so are a few whole folders.
ONLY_FOR_x86_64 := %_x86_64.c src/count/% src/runtime/java/% src/runtime/v8/%
ONLY_FOR_aarch64 := %_aarch64.c
FOREIGN := $(foreach other,$(filter-out $(MACHINE),x86_64 aarch64),$(ONLY_FOR_$(other)))
SOURCES := $(filter-out $(FOREIGN),$(wildcard src/*/*.c src/*/*/*.c))
CLI_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(filter src/cli/%,$(SOURCES)))
CORE_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(filter-out src/cli/%,$(SOURCES)))
CORE := $(BUILD)/core.a
PROGRAM := $(BUILD)/stackshot

# A recipe that starts with this shows only what it makes; V=1 shows the command, and -s nothing.
BRIEFLY = $(if $(V),,@$(if $(findstring s,$(firstword -$(MAKEFLAGS))),,echo "  $@"; ))

.DELETE_ON_ERROR:
.PHONY: all clean deps demo check-libraries
all: $(PROGRAM)

# Each part adds its own rules, its GENERATED headers and the TEST_PACKAGES that it needs.
include $(wildcard src/*/*.mk tests/*/*.mk tests/*.mk contrib/*/*.mk)

$(PROGRAM): $(CLI_OBJECTS) $(CORE)
	$(BRIEFLY)$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(ALL_LIBS)

$(CORE): $(CORE_OBJECTS)
	@rm -f $@
	$(BRIEFLY)$(AR) rcs $@ $^

$(BUILD)/%.o: %.c Makefile | check-libraries $(GENERATED)
	@mkdir -p $(@D)
	$(BRIEFLY)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

-include $(wildcard $(BUILD)/src/*/*.d $(BUILD)/src/*/*/*.d $(BUILD)/tests/*/*.d)

check-libraries: | $(filter deps,$(MAKECMDGOALS))
	@missing=; \
	command -v $(firstword $(CC)) >/dev/null || missing="$$missing gcc"; \
	command -v $(PKG_CONFIG) >/dev/null || missing="$$missing pkg-config"; \
	$(PKG_CONFIG) --exists $(LIBRARY_NAMES) 2>/dev/null || for library in $(LIBRARIES); do \
		$(PKG_CONFIG) --exists $${library%=*} 2>/dev/null || missing="$$missing $${library#*=}"; \
	done; \
	echo '#include <libiberty/demangle.h>' | $(CC) $(CPPFLAGS) -E - >/dev/null 2>&1 || \
		missing="$$missing libiberty-dev"; \
	[ -z "$$missing" ] || { \
		echo "Missing packages:" $$(printf '%s\n' $$missing | sort -u) >&2; \
		echo "On Debian or Ubuntu, \`make deps\` installs them." >&2; exit 1; }
	@for library in $(OLDEST_LIBRARIES); do \
		name=$${library%=*} oldest=$${library#*=}; \
		$(PKG_CONFIG) --atleast-version $$oldest $$name || { \
			echo "$$name is $$($(PKG_CONFIG) --modversion $$name), and $$oldest or later is needed." \
				"Build on a newer system with \`make static\`, and copy the program." >&2; exit 1; }; \
	done
	@echo '_Static_assert(LINUX_VERSION_CODE >= KERNEL_VERSION($(OLDEST_KERNEL_HEADERS),0), "");' | \
		$(CC) $(CPPFLAGS) -include linux/version.h -fsyntax-only -x c - 2>/dev/null || { \
		echo "The headers of Linux $$(echo $(OLDEST_KERNEL_HEADERS) | tr , .) or later are needed." \
			"Build on a newer system with \`make static\`, and copy the program." >&2; exit 1; }

# Only what the other goals need: `make deps demo` should not install a browser.
NEEDS_TEST_PACKAGES := $(filter test% lint% cross% bench fuzz%,$(MAKECMDGOALS))
deps:
	@contrib/install-packages $(BUILD_PACKAGES) $(if $(NEEDS_TEST_PACKAGES),$(sort $(TEST_PACKAGES)))

$(BUILD)/demo: contrib/demo.c | check-libraries
	@mkdir -p $(@D)
	$(CC) -O2 -g -o $@ $<

demo: $(PROGRAM) $(BUILD)/demo
	$(PROGRAM) -c $(BUILD)/demo

clean:
	rm -rf $(BUILD)
