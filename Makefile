# The front door. CMake does the building; cmake/setup.sh installs what is missing.
SHELL := bash
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=

.PHONY: all demo deb wheel test lint check clean

# $(call build,PROFILE,TARGET)
define build
	@cmake/setup.sh $(1) $(CMAKE_FLAGS)
	@. build/deps/env && cmake --build build -j $(JOBS) --target $(2)
endef

all:
	$(call build,run,all)

demo: all
	@. build/activate && python3 examples/demo.py

deb:
	$(call build,deb,package)

wheel:
	@cmake/wheel.sh $(CMAKE_FLAGS)

lint:
	$(call build,test,lint)

test: lint
	@$(MAKE) --no-print-directory check

check:
	$(call build,test,all test_programs)
	@. build/activate && ctest --test-dir build -j $(JOBS) --output-on-failure --no-tests=error
	@. build/activate && python3 -m pytest -n $(JOBS) --maxprocesses 4

clean:
	rm -rf build build-wheel
