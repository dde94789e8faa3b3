.PHONY: bench

# EVENTS is a file of native events, plain or packed with zstd.
EVENTS ?= ../shared/data/workload/events.jsonl.zst

bench:
	@.ci/install-packages build test bench
	@$(MAKE) -s -j$(JOBS) all $(BUILD)/tests/tools/load
	@TRACEWAX_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests:tests/screens \
		$(PYTHON) tests/bench/bench.py $(EVENTS) $(BENCH_FLAGS)
