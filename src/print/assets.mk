# The style sheets, scripts and markup of the HTML page and the SVG, compiled into the program.
ASSETS := $(wildcard src/*/assets/*)
GENERATED += $(BUILD)/generated/assets.inc
TEST_PACKAGES += eslint node-css-tree tidy

$(BUILD)/generated/assets.inc: $(ASSETS)
	@mkdir -p $(@D)
	@for file in $^; do \
		printf '{ "%s", "' "$${file##*/}"; \
		od -An -v -to1 "$$file" | tr -d '\n' | tr ' ' '\\'; \
		printf '" },\n'; \
	done >$@

# Only Debian's own build of node looks for Debian's modules there unasked.
.PHONY: lint-assets
lint: lint-assets
lint-assets: export NODE_PATH := /usr/share/nodejs
lint-assets: | check-libraries
	eslint --format unix --no-eslintrc -c tests/lint/eslintrc.json --max-warnings 0 $(filter %.js,$(ASSETS))
	node tests/lint/check_css.js $(filter %.css,$(ASSETS))
	tidy -quiet -errors --drop-empty-elements no $(filter %.html,$(ASSETS))
