# `make fuzz` runs every tests/fuzz/fuzz_NAME.c for FUZZ_SECONDS; FUZZ=NAME picks some.
# Inputs start from tests/fuzz/seeds/NAME/ and from what a rule for $(FUZZ_SEEDS)/NAME builds, and
# tests/fuzz/NAME.dict is used if it exists. Findings go to $(BUILD)/fuzz/findings/.
TEST_PACKAGES += clang libclang-rt-dev

FUZZ ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 60
FUZZ_CORPUS ?= corpus
FUZZ_CC ?= clang
FUZZ_CFLAGS := -O1 -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
FUZZ_SEEDS := $(BUILD)/seeds
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/fuzz_*.c))

.PHONY: fuzz fuzz-briefly
fuzz: | check-libraries
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/fuzz CC="$(FUZZ_CC)" CFLAGS="$(FUZZ_CFLAGS)" \
		$(addprefix run-fuzzer/,$(FUZZ))

# For CI: a fixed seed and no earlier corpus, so that each run begins with the same inputs.
fuzz-briefly: | check-libraries
	@rm -rf $(BUILD)/fuzz/brief-corpus
	@$(MAKE) --no-print-directory fuzz FUZZ_SECONDS=3 FUZZ_CORPUS=brief-corpus \
		FUZZ_FLAGS="-seed=1 -reload=0 -verbosity=0 -print_funcs=0 -print_final_stats=1"

$(FUZZERS): %: %.o $(CORE)
	$(CC) $(ALL_CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(ALL_LIBS)

.PRECIOUS: $(FUZZ_SEEDS)/%
$(FUZZ_SEEDS)/%:
	mkdir -p $@

run-fuzzer/%: $(BUILD)/tests/fuzz/fuzz_% $(FUZZ_SEEDS)/%
	@mkdir -p $(BUILD)/$(FUZZ_CORPUS)/$* $(BUILD)/findings
	G_SLICE=always-malloc G_DEBUG=fatal-criticals $< -max_total_time=$(FUZZ_SECONDS) -timeout=20 -len_control=0 \
		-artifact_prefix=$(BUILD)/findings/$*- $(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) \
		$(FUZZ_FLAGS) $(BUILD)/$(FUZZ_CORPUS)/$* $(FUZZ_SEEDS)/$* $(wildcard tests/fuzz/seeds/$*)
