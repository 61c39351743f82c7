# `make demo` and `make test` need only Python and a C compiler; they set up the rest in .venv.

PYTHON ?= python3
VENV ?= .venv
SHARED ?= ../shared
DATA ?= $(SHARED)/data
export SHARED DATA
EXPERIMENTS := experiments accuracy methods reuters naive-bayes parsing coreference alignment
BIN := "$(abspath $(VENV))"/bin
DEMO := build/demo
NATIVE := $(shell find cython_ext -name '*.pyx' -o -name '*.pxd' -o -name '*.h')
CYTHON := $(filter-out %.h,$(NATIVE)) $(wildcard examples/*/*.pyx)
# The rules that cython-lint leaves out too. It would start pycodestyle anew for each file.
NOT_FOR_CYTHON := E121,E123,E126,E133,E203,E211,E225,E226,E227,E241,E242,E251,E271,E272,E275,E4,E704,E9,W5
# Prints one extra's requirements. Asking pip for .[extra] would compile everything again.
REQUIREMENTS = $(BIN)/python -c "from importlib.metadata import requires; \
	print(*(r.partition(';')[0] for r in requires('svmstruct-py') if r.endswith('== \"$(1)\"')), sep='\n')"

.PHONY: demo install test test-rest sanitize sanitize-short fuzz lint stubtest tree wheel bench distributed network clean
.PHONY: $(EXPERIMENTS) experiment-steps

demo: install
	mkdir -p $(DEMO)
	$(BIN)/svmstruct learn examples/recipes/train.conll $(DEMO)/model
	$(BIN)/svmstruct classify examples/recipes/test.conll $(DEMO)/model $(DEMO)/predictions
	$(BIN)/svmstruct evaluate examples/recipes/test.conll $(DEMO)/predictions

install: $(VENV)/.compiled

# Each core has a process of tests, so the threads of BLAS would only spin.
test: install $(VENV)/.extra-test
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --dist worksteal $(ARGS)

# All that .ci/run leaves out. It needs clang, the real data in SHARED, and the originals in PEERS.
test-rest:
	$(if $(PEERS),,$(error Set PEERS to a folder with the original svm_* programs))
	CI=1 PEERS="$(PEERS)" $(MAKE) test ARGS=tests/compat/test_original_classifiers.py
	CI=1 $(MAKE) test ARGS="-m slow"
	$(MAKE) sanitize
	$(MAKE) fuzz

# The searches, solvers and readers under ASan and UBSan. It needs only gcc.
sanitize-short: install $(VENV)/.extra-test
	$(BIN)/python -m fuzz.sanitized quick -m pytest --capture=sys --quiet --numprocesses auto \
		tests/conformance tests/data_formats/test_readers.py tests/data_formats/test_numbers.py \
		tests/cython_ext/test_index_limits.py -k "not test_registration and not test_a_cluster"

# Both need clang. make fuzz TARGETS="conll model" DURATION=60
sanitize: install $(VENV)/.extra-test $(VENV)/.extra-fuzz
	$(BIN)/python -m fuzz.sanitized fuzzing -m pytest --capture=sys $(ARGS)

fuzz: install $(VENV)/.extra-fuzz
	$(BIN)/python -m fuzz.sanitized fuzzing -m fuzz $(if $(DURATION),--seconds $(DURATION)) $(TARGETS)

lint: tree
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@$(BIN)/cython-lint --no-pycodestyle $(CYTHON)
	@$(BIN)/pycodestyle --max-line-length 100 --ignore $(NOT_FOR_CYTHON) --filename '*' $(CYTHON)
	cd build/tree && $(BIN)/mypy svmstruct_py experiments examples fuzz setup.py
	cd build/tree && $(BIN)/lint-imports --no-cache

# Holds the .pyi files against the compiled modules.
stubtest: tree
	cd build/tree && $(BIN)/stubtest --concise --mypy-config-file pyproject.toml --ignore-disjoint-bases \
		--allowlist "$(CURDIR)/cython_ext/stubtest.txt" svmstruct_py.cython_ext

# mypy and import-linter see the package as it is installed, through a tree of links.
tree: install $(VENV)/.extra-lint
	rm -rf build/tree && mkdir -p build/tree/svmstruct_py
	ln -s "$(CURDIR)"/svmstruct_py/* "$(CURDIR)/cython_ext" "$(CURDIR)/data_formats" build/tree/svmstruct_py
	ln -s "$(CURDIR)/experiments" "$(CURDIR)/examples" "$(CURDIR)/fuzz" "$(CURDIR)/setup.py" "$(CURDIR)/pyproject.toml" build/tree

wheel: install $(VENV)/.extra-lint
	rm -rf dist
	$(BIN)/python -m build

# make bench PEERS=folder/with/the/originals RELEASE=folder/bin ROWS="chunking ocr-letters", or ROWS=--quick
bench: install $(VENV)/.extra-bench
	$(BIN)/python -m experiments.bench $(if $(PEERS),--peers "$(PEERS)") $(ROWS)

# make distributed TABLES="speed rounds"; see docs/reference/results.md.
distributed: install $(VENV)/.extra-distributed
	$(BIN)/python -m experiments.distributed $(TABLES)

# As root, with iproute2, vde-switch and vde-wirefilter; see docs/reference/results.md.
network: install $(VENV)/.extra-distributed
	$(BIN)/python -m experiments.distributed_network

# make experiments DATA=path/to/data; see docs/dev/experiments.md. One make does all the goals given,
# since they share steps.
$(EXPERIMENTS): experiment-steps
	@:

experiment-steps: install $(VENV)/.extra-plot
	$(if $(filter experiments accuracy alignment,$(MAKECMDGOALS)),@$(MAKE) -s $(VENV)/.extra-bench)
	@$(MAKE) --no-print-directory -f experiments/Makefile $(filter $(EXPERIMENTS),$(MAKECMDGOALS)) \
		PYTHON=$(VENV)/bin/python SVMSTRUCT=$(VENV)/bin/svmstruct

clean:
	rm -rf build dist *.egg-info $(VENV)
	find cython_ext -name '*.so' -delete

# The build tools stay in the environment, so that after an edit only what changed is compiled.
$(VENV)/.installed: pyproject.toml setup.py
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet "setuptools>=77" "Cython>=3.1"
	$(BIN)/pip install --quiet --no-build-isolation --editable .
	touch $@

$(VENV)/.compiled: $(NATIVE) $(VENV)/.installed
	$(if $(filter $(VENV)/.installed,$?),,$(BIN)/python setup.py --quiet build_ext --inplace)
	$(BIN)/python -m compileall -q svmstruct_py cython_ext data_formats
	touch $@

$(VENV)/.extra-%: $(VENV)/.installed
	$(call REQUIREMENTS,$*) > $@.txt
	$(BIN)/pip install --quiet --use-pep517 --requirement $@.txt
	touch $@
