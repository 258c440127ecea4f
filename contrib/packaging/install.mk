BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/stackshot
BASH_COMPLETION_DIR ?= $(DATADIR)/bash-completion/completions
ZSH_COMPLETION_DIR ?= $(DATADIR)/zsh/site-functions
FISH_COMPLETION_DIR ?= $(DATADIR)/fish/vendor_completions.d
UNITDIR ?= $(PREFIX)/lib/systemd/system

# Installed as they lie in the tree, so that the links between them still work.
DOCUMENTS = LICENSE contrib/README.md $(wildcard *.md docs/*.md docs/*/*)

define newline


endef

# Calls $1 with the mode, the source and the destination of every file that is copied.
define each_installed_file
$(call $1,755,$(PROGRAM),$(BINDIR)/stackshot)
$(call $1,644,$(SHARED_LIBRARY),$(LIBDIR)/$(notdir $(SHARED_LIBRARY)))
$(call $1,644,$(STATIC_LIBRARY),$(LIBDIR)/libstackshot.a)
$(call $1,644,include/stackshot.h,$(INCLUDEDIR)/stackshot.h)
$(call $1,644,contrib/packaging/stackshot.1,$(MANDIR)/man1/stackshot.1)
$(call $1,644,contrib/completions/stackshot.bash,$(BASH_COMPLETION_DIR)/stackshot)
$(call $1,644,contrib/completions/stackshot.zsh,$(ZSH_COMPLETION_DIR)/_stackshot)
$(call $1,644,contrib/completions/stackshot.fish,$(FISH_COMPLETION_DIR)/stackshot.fish)
$(call $1,644,contrib/packaging/stackshot-recorder@.service,$(UNITDIR)/stackshot-recorder@.service)
$(call $1,644,contrib/stackshot.ipynb,$(DATADIR)/stackshot/stackshot.ipynb)
$(foreach file,$(wildcard contrib/jq/*),\
	$(call $1,644,$(file),$(DATADIR)/stackshot/$(file:contrib/%=%))$(newline))
$(foreach file,$(wildcard docs/schema/*),\
	$(call $1,644,$(file),$(DATADIR)/stackshot/$(file:docs/%=%))$(newline))
$(foreach file,$(DOCUMENTS),$(call $1,644,$(file),$(DOCDIR)/$(file))$(newline))
endef

install_file = install -D -m $1 $2 "$(DESTDIR)$3"
remove_file = rm -f "$(DESTDIR)$3"
INSTALLED_PC = "$(DESTDIR)$(LIBDIR)/pkgconfig/stackshot.pc"
# The dynamic linker finds /usr/local/lib only through its cache. A package does this itself.
refresh_linker_cache = $(if $(DESTDIR),,[ "$$(id -u)" != 0 ] || $(LDCONFIG))
LDCONFIG ?= /sbin/ldconfig

.PHONY: install uninstall
install: all
	@$(call each_installed_file,install_file)
	@ln -sf $(notdir $(SHARED_LIBRARY)) "$(DESTDIR)$(LIBDIR)/$(SONAME)"
	@ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libstackshot.so"
	@sed -e 's|@PREFIX@|$(PREFIX)|' -e 's|@LIBDIR@|$(LIBDIR)|' -e 's|@VERSION@|$(VERSION)|' \
		src/api/stackshot.pc.in | install -D -m 644 /dev/stdin $(INSTALLED_PC)
	@$(refresh_linker_cache)
	@echo "Installed $(DESTDIR)$(BINDIR)/stackshot"

uninstall:
	@$(call each_installed_file,remove_file)
	@rm -f "$(DESTDIR)$(LIBDIR)/$(SONAME)" "$(DESTDIR)$(LIBDIR)/libstackshot.so" $(INSTALLED_PC)
	@for folder in "$(DESTDIR)$(DATADIR)/stackshot" "$(DESTDIR)$(DOCDIR)"; do \
		[ ! -d "$$folder" ] || find "$$folder" -type d -empty -delete; \
	done
	@$(refresh_linker_cache)
