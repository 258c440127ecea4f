TEST_PACKAGES += time elfutils redis-server redis-tools

.PHONY: bench
bench: all
	STACKSHOT=$(abspath $(PROGRAM)) $(PYTHON) tests/bench/bench.py $(BENCH)
