# Real programs for the tests and the fuzzers of src/image to read and to damage.
TEST_PACKAGES += gcc-multilib g++ clang gfortran rustc golang-go lld binutils elfutils dwz xz-utils \
	libdebuginfod1 redis-server

SAMPLES := $(BUILD)/tests/samples
ELF_SAMPLES := $(addprefix $(SAMPLES)/,gcc clang dwarf4 i386 compressed stripped mini)
NAMING_TESTS := $(addprefix $(BUILD)/tests/,unit/test_image unit/test_damaged_image \
	fuzz/fuzz_dwarf fuzz/fuzz_go_table)

$(NAMING_TESTS): | $(ELF_SAMPLES) $(SAMPLES)/cxx $(SAMPLES)/go

sample_compiler_gcc := gcc
sample_compiler_clang := clang
sample_compiler_dwarf4 := gcc -gdwarf-4
sample_compiler_i386 := gcc -m32
sample_compiler_compressed := gcc -gz
sample_compiler_stripped := gcc -s -rdynamic

$(filter-out %/mini,$(ELF_SAMPLES)): $(SAMPLES)/%: tests/targets/base.c | check-libraries
	@mkdir -p $(@D)
	$(sample_compiler_$*) -O2 -g -o $@ $<

$(SAMPLES)/mini: $(SAMPLES)/gcc
	objcopy --only-keep-debug --remove-section='.debug_*' $< $@.symbols
	xz -f $@.symbols
	objcopy --strip-all --add-section .gnu_debugdata=$@.symbols.xz $< $@

$(SAMPLES)/cxx: tests/targets/names_cxx.cc | check-libraries
	@mkdir -p $(@D)
	g++ -O2 -g -o $@ $<

$(SAMPLES)/go: tests/targets/names_go.go | check-libraries
	GOCACHE=$(abspath $(SAMPLES))/go-cache go build -ldflags='-s -w' -o $@ $<

$(BUILD)/seeds/elf: $(ELF_SAMPLES)
	mkdir -p $@
	cp $^ $@

$(BUILD)/seeds/demangle: $(SAMPLES)/cxx tests/targets/names_rust.rs
	mkdir -p $@
	rustc -C symbol-mangling-version=v0 -o $(SAMPLES)/rust tests/targets/names_rust.rs
	nm --format=just-symbols $< $(SAMPLES)/rust | tr '\n' '\0' | split -t '\0' -l 1 -a 4 - $@/
