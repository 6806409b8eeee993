VENV ?= .venv
# pip uses the Python of .python-version. conda uses Python 3.10, with upstream's fairseq.
ROUTE ?= pip
# cpu, cuda or auto. auto selects cpu only on a machine without a GPU or a cluster scheduler.
TORCH_BUILD ?= auto
BIN = $(VENV)/bin
READY = $(VENV)/.ready
SETUP_INPUTS = pyproject.toml setup.py fairseq_stroke/compat/import_hook.py \
	$(wildcard requirements*.txt tools/*.sh)

.PHONY: setup demo test test-unit lint bench
ifeq ($(origin TORCH_BUILD),command line)
.PHONY: $(READY)
endif

setup: $(READY)

$(READY): $(SETUP_INPUTS)
	bash tools/setup-env.sh "$(VENV)" $(ROUTE) $(TORCH_BUILD)
	@touch $@

# TATOEBA=FILE uses a new export from tatoeba.org instead of the packaged one.
demo: $(READY)
	@$(BIN)/python examples/demo.py $(if $(TATOEBA),--corpus "$(TATOEBA)")

# TESTS="tests/unit -k beam" passes arguments to pytest.
test: $(READY)
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 8 --dist worksteal $(TESTS)

test-unit: $(READY)
	$(BIN)/python -m pytest tests/unit $(TESTS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# PARTS="train decode" runs only those parts. Marian has no build after Python 3.12, so it is
# installed in a separate environment.
MARIAN_VENV ?= .venv-marian
bench: $(READY)
	$(MAKE) setup ROUTE=conda TORCH_BUILD=cpu VENV=$(MARIAN_VENV)
	$(MARIAN_VENV)/bin/python -m pip install --quiet --group bench
	ln -sf "$(abspath $(MARIAN_VENV))/bin/pymarian" $(BIN)/pymarian
	$(BIN)/python -u benchmarks/run.py $(PARTS)
