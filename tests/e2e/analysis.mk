tidy/tests/targets/hot_extension.c: TIDY_FLAGS += $(shell $(PKG_CONFIG) --cflags ruby | sed 's/-I/-isystem /g')

TEST_PACKAGES += postgresql nginx-light gunicorn redis-server
