# Short cuts over CMake's presets. Each installs the system packages that it lacks.
#
#   make demo    builds and runs the examples
#   make test    builds everything and runs the tests; CTEST_FLAGS go to ctest
#   make bench   builds and runs the benchmarks; BENCH_FLAGS go to sluice_bench
#   make docs    builds the API reference in build/docs
#
# PRESET names a preset; by default it is cuda if there is nvcc 12.4 or later, else cpu.
# CMAKE_FLAGS go to the configure step.

NVCC := $(shell scripts/find-nvcc)
PRESET ?= $(if $(NVCC),cuda,cpu)
BUILD := scripts/build $(PRESET)
MPI := libopenmpi-dev openmpi-bin

.PHONY: demo test bench docs clean
.NOTPARALLEL:

demo:
	@scripts/install-packages g++ cmake libfftw3-dev libcli11-dev libcsv-dev libsndfile1-dev
	@$(BUILD) -DSLUICE_BUILD_TESTS=OFF -DSLUICE_BUILD_BENCHMARKS=OFF $(CMAKE_FLAGS)
	@cmake --build --preset $(PRESET) --target demo

test:
	@scripts/install-packages g++ cmake libfftw3-dev libcli11-dev libcsv-dev libsndfile1-dev libgtest-dev libbenchmark-dev python3 $(MPI)
	@$(BUILD) -DSLUICE_MPI=ON $(CMAKE_FLAGS)
	ctest --preset $(PRESET) $(CTEST_FLAGS)

bench:
	@scripts/install-packages g++ cmake libfftw3-dev libbenchmark-dev python3 $(MPI)
	@$(BUILD) -DSLUICE_BUILD_TESTS=OFF -DSLUICE_BUILD_EXAMPLES=OFF -DSLUICE_MPI=ON $(CMAKE_FLAGS)
	build/$(PRESET)/benchmarks/sluice_bench --benchmark_out=build/$(PRESET)/bench.json $(BENCH_FLAGS)
	@benchmarks/chart build/$(PRESET)/bench.json build/$(PRESET)/speed.svg
	scripts/ranks 2 build/$(PRESET)/benchmarks/halo_bench
ifneq ($(NVCC),)
	@PATH="$(dir $(NVCC)):$$PATH" benchmarks/compile_time/measure
else
	@echo "compile/one_task: skipped: it needs nvcc"
endif

# Doxygen takes no notice when its filter fails, so that is first run alone.
docs:
	@scripts/install-packages doxygen python3
	@find include/sluice -name detail -prune -o -name '*.hpp' -print | xargs -n 1 scripts/doxygen-filter >/dev/null
	@rm -rf build/docs
	doxygen docs/Doxyfile
	@echo "The reference is in build/docs/index.html"

clean:
	rm -rf build
