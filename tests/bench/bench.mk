TEST_PACKAGES += time elfutils linux-perf redis-server redis-tools

.PHONY: bench
bench: all
	STACKSHOT=$(abspath $(PROGRAM)) $(PYTHON) tests/bench/bench.py $(BENCH)
