# Shortcuts around CMake. CMAKE_FLAGS passes options on, as in CMAKE_FLAGS=-DSECTORLENS_CUDA=OFF.
BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
SECTORLENS = $(BUILD)/bin/sectorlens
MAKEFLAGS += --no-print-directory

.PHONY: all demo test gpu-test bench install package clean

all:
	@cmake/install-missing.sh cmake=cmake g++=g++ python3=python3 sqlite3.h=libsqlite3-dev cmocka.h=libcmocka-dev
	cmake -S . -B "$(BUILD)" $(CMAKE_FLAGS)
	cmake --build "$(BUILD)" --parallel $(JOBS)

demo: all
	@if "$(SECTORLENS)" doctor 2>&1 | grep -q 'GPU 0 is'; then \
	  "$(SECTORLENS)" advise -o "$(BUILD)/demo.db" -- "$(BUILD)/workloads/matrix_fill" 32 32 32 32; \
	else \
	  printf '\nThere is no GPU to record on, so this advises on the recording from the tutorial.\n\n'; \
	  "$(SECTORLENS)" advise tests/recordings/tutorial-before.db; \
	fi

test: all
	ctest --test-dir "$(BUILD)" --parallel $(JOBS) --output-on-failure

gpu-test: all
	ctest --test-dir "$(BUILD)" --label-regex gpu --output-on-failure

bench: all
	SECTORLENS_BUILD="$(BUILD)" python3 -B tests/bench/benchmark.py $(SECTIONS)

install: all
	cmake --install "$(BUILD)" --prefix "$(PREFIX)"
	cmake --install "$(BUILD)" --prefix "$(PREFIX)" --component fetched

package: all
	cpack --config "$(BUILD)/CPackConfig.cmake" -B "$(BUILD)/packages"

clean:
	cmake --build "$(BUILD)" --target clean
