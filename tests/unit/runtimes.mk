# Programs for frozen_runtimes.h to read and to damage.
FROZEN_SAMPLES := $(BUILD)/tests/samples/go_tasks $(BUILD)/tests/samples/java/Scenes.class

$(BUILD)/tests/unit/test_damaged_runtimes $(BUILD)/tests/fuzz/fuzz_runtimes: | $(FROZEN_SAMPLES)

$(BUILD)/tests/samples/go_tasks: tests/targets/go_tasks.go | check-libraries
	CGO_ENABLED=0 GOCACHE=$(abspath $(@D))/go-cache go build -ldflags='-s -w' -o $@ $<

$(BUILD)/tests/samples/java/Scenes.class: tests/targets/java/Scenes.java | check-libraries
	javac -encoding UTF-8 -d $(@D) $<
