TEST_PACKAGES += chromium chromium-driver python3-selenium fonts-dejavu-core golang-go \
	libdevel-nytprof-perl python3-pandas python3-matplotlib python3-nbclient python3-ipykernel \
	bash-completion zsh fish groff-base

# speedscope's schema and viewer, which Debian does not package. All builds share the one copy.
SPEEDSCOPE_VERSION := 1.25.0
SPEEDSCOPE_SHA256 := 2831f1e0d26df914b477e522d78b8485511495a6af81a0b88158f8b48f9e0d03
SPEEDSCOPE := build/speedscope/package/package.json

test-e2e: $(SPEEDSCOPE)
deps: $(if $(filter test% lint bench fuzz%,$(MAKECMDGOALS)),$(SPEEDSCOPE))

# Debian's npm would displace a Node.js from elsewhere, so it is installed only if there is none.
$(SPEEDSCOPE):
	@command -v npm >/dev/null || contrib/install-packages npm ca-certificates
	@mkdir -p build/speedscope
	cd build/speedscope && archive=$$(npm pack --silent speedscope@$(SPEEDSCOPE_VERSION)) && \
		echo "$(SPEEDSCOPE_SHA256)  $$archive" | sha256sum --check --quiet && \
		tar --no-same-owner -xzf "$$archive"
