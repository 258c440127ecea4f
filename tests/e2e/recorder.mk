TEST_PACKAGES += systemd iproute2 mpich libmpich-dev

tidy/tests/targets/mpi_ranks.c: TIDY_FLAGS = $(shell $(PKG_CONFIG) --cflags mpich | sed 's/-I/-isystem /g')
