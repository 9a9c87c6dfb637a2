# Every target does its own set-up, in .venv. It needs Python 3.11 or later and a C compiler.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
PIP := "$(BIN)/python" -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
BUILD_INPUTS := pyproject.toml constraints.txt fast/CMakeLists.txt $(wildcard fast/csrc/*)
NATIVE_TESTS := $(addprefix tests/,test_solver.py test_kernels.py test_isotron.py test_links.py \
	test_model.py test_omnigap.py test_fit_link.py test_solver_methods.py test_tables.py \
	test_measures.py estimators/test_isotonic.py metrics/test_against_reference.py)
SANITIZERS := -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all \
	-DOMNITRON_SEPARATE_ARRAYS

.PHONY: demo test test-long lint sanitize bench quality reproduce mutate fuzz test-install clean

demo: .venv/core.stamp
	"$(BIN)/python" examples/demo.py

test: .venv/test.stamp
	"$(BIN)/pytest" -q -n 2

# The first command tries a million solver cases, half on each core.
test-long: .venv/test.stamp
	printf '1\n2\n' | xargs -P 2 -n 1 "$(BIN)/python" -m omnitron_reference.conformance \
		omnitron:bounded_isotonic_regression --cases 500000 --seed
	"$(BIN)/pytest" -q -n 2 --hypothesis-profile long --timeout 0

lint: .venv/lint.stamp
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	"$(BIN)/clang-format" --dry-run --Werror $(wildcard fast/csrc/* tools/*.[ch])
	"$(BIN)/mypy" --strict

# The portable kernels, with warnings as errors, under ASan and UBSan. It needs GCC on Linux.
sanitize: .venv/test.stamp
	$(PIP) --no-deps --upgrade --target build/sanitized . -C cmake.define.OMNITRON_PORTABLE=ON \
		-C cmake.define.CMAKE_COMPILE_WARNING_AS_ERROR=ON -C cmake.build-type=RelWithDebInfo \
		-C "cmake.define.CMAKE_C_FLAGS=$(SANITIZERS)"
	LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so.6)" \
		ASAN_OPTIONS=detect_leaks=0 OMNITRON_NATIVE=build/sanitized/omnitron/_native.abi3.so \
		"$(BIN)/pytest" -q -n 2 --capture=sys $(NATIVE_TESTS)

# TABLES is a folder of CSV files, each with a header row and the label last.
bench: .venv/bench.stamp
	cd fast && "$(BIN)/python" -m benchmarks $(if $(TABLES),--tables "$(abspath $(TABLES))") $(OPTIONS)

quality: .venv/bench.stamp
	cd fast && "$(BIN)/python" -m benchmarks.quality $(if $(TABLES),"$(abspath $(TABLES))")
	$(if $(TABLES),cd fast && "$(BIN)/python" -m benchmarks.repair_quality "$(abspath $(TABLES))")

reproduce: .venv/test.stamp
	"$(BIN)/python" -m proofs_checks.reproduce $(OPTIONS)

mutate: .venv/test.stamp
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 "$(BIN)/python" -m tools.mutate $(OPTIONS)

fuzz: .venv/fuzz.stamp
	"$(BIN)/python" -m tools.fuzz $(OPTIONS)

test-install: .venv/test.stamp
	"$(BIN)/python" -m tools.check_installs $(OPTIONS)

clean:
	rm -rf .venv build dist

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

# A stamp is named for an extra. A change to the C installs again, or the old binary would run.
.venv/%.stamp: $(BUILD_INPUTS) | .venv/pyvenv.cfg
	$(PIP) --editable ".$(if $(filter core,$*),,[$*])"
	touch .venv/core.stamp $@
