TEST_PACKAGES += chromium chromium-driver firefox-esr python3-selenium fonts-dejavu-core \
	golang-go libdevel-nytprof-perl python3-pandas python3-matplotlib python3-nbclient python3-ipykernel \
	bash-completion zsh fish groff-base

# Readers that Debian does not package: speedscope's schema and viewer, and the Firefox Profiler's
# command, which asks for Node.js 24 and runs on Debian's 18. All builds share the one copy.
speedscope_PACKAGE := speedscope@1.25.0
speedscope_SHA256 := 2831f1e0d26df914b477e522d78b8485511495a6af81a0b88158f8b48f9e0d03
profiler-cli_PACKAGE := @firefox-devtools/profiler-cli@0.10.0
profiler-cli_SHA256 := 41a25d3ef0c1131f5286eb098489f2868d7b9a627424023fc6e7aff9a33f85e2
NPM_READERS := $(patsubst %,build/%/package/package.json,speedscope profiler-cli)

test-e2e: $(NPM_READERS)
deps: $(if $(filter test% lint bench fuzz%,$(MAKECMDGOALS)),$(NPM_READERS))

# Debian's npm would displace a Node.js from elsewhere, so it is installed only if there is none.
# One at a time, as that takes a lock.
build/profiler-cli/package/package.json: | build/speedscope/package/package.json
$(NPM_READERS): build/%/package/package.json:
	@command -v npm >/dev/null || contrib/install-packages npm ca-certificates
	@mkdir -p build/$*
	cd build/$* && archive=$$(npm pack --loglevel=error $($*_PACKAGE)) && \
		echo "$($*_SHA256)  $$archive" | sha256sum --check --quiet && \
		tar --no-same-owner -xzf "$$archive"
