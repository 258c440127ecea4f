# What is handed to others: a Debian package, a source archive and one static program.
DEB = $(BUILD)/stackshot_$(VERSION)_$(shell dpkg --print-architecture).deb
DIST := $(BUILD)/stackshot-$(VERSION).tar.gz
STATIC_NAME := stackshot-$(VERSION)-linux-$(MACHINE)
STATIC_PROGRAM := $(BUILD)/static/stackshot
STATIC_ARCHIVE := $(BUILD)/$(STATIC_NAME).tar.gz

.PHONY: deb dist static

deb: all
	rm -rf $(BUILD)/deb
	$(MAKE) --no-print-directory install DESTDIR=$(BUILD)/deb/debian/stackshot PREFIX=/usr \
		LIBDIR=/usr/lib/$(MACHINE)-linux-gnu ZSH_COMPLETION_DIR=/usr/share/zsh/vendor-completions
	contrib/packaging/build-deb $(VERSION) $(BUILD)/deb $(DEB)

dist:
	@[ -e .git ] || { echo "\`make dist\` archives the last commit, so it needs a git clone." >&2; exit 1; }
	@mkdir -p $(BUILD)
	git archive --prefix=stackshot-$(VERSION)/ -o $(DIST) HEAD

# All of our code as one object, so that a recipient can link it with other builds of the libraries.
$(BUILD)/static/stackshot.o: $(CLI_OBJECTS) $(CORE)
	@mkdir -p $(@D)
	$(CC) -r -nostdlib -o $@ $^
	strip --strip-debug $@

STATIC_LIBS = $(filter-out -L%,$(shell $(PKG_CONFIG) --static --libs $(LIBRARY_NAMES))) -liberty -lm

# The linker warns of dlopen and of GLib's functions that look up users. This build calls neither.
$(STATIC_PROGRAM): $(BUILD)/static/stackshot.o
	$(CC) -static -pthread $(LDFLAGS) -Wl,-Map=$@.map -o $@ $< $(STATIC_LIBS)

static: $(STATIC_PROGRAM)
	contrib/packaging/bundle-static $(STATIC_PROGRAM) $(STATIC_ARCHIVE) $(STATIC_LIBS)
	@echo "Built $(STATIC_PROGRAM). To give it to others, use $(STATIC_ARCHIVE)."

BUILD_PACKAGES += $(if $(filter deb,$(MAKECMDGOALS)),dpkg-dev) $(if $(filter dist,$(MAKECMDGOALS)),git)
