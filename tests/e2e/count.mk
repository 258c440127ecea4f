TEST_PACKAGES += valgrind binutils
