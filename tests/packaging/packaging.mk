TEST_PACKAGES += git dpkg-dev man-db

# Apart from `make test`, because it builds the whole project afresh from the last commit.
.PHONY: test-packaging
test-packaging: | check-libraries
	$(PYTEST) -q -ra --tb=short -p no:cacheprovider tests/packaging
