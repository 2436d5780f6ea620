PYTHON ?= python$(file <.python-version)
BIN := .venv/bin

# Few of the installed modules are ever imported, so each is compiled on first use, and that must be kept.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint lock

demo: .venv/.plain
	@echo "The reviews in examples/ are invented."
	$(BIN)/absa-batch score examples/invented-reviews.csv --store demo/store --keep city
	$(BIN)/absa-batch sql --file examples/hotel-table.sql --store demo/store
	$(BIN)/absa-batch report --store demo/store --out demo/report.html

# The tests that run `ray start` are one group, since some of its ports are fixed.
test: lint .venv/.gensim
	$(BIN)/pytest --numprocesses 2 --dist loadgroup --durations 10

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pins what is installed now. A "+cpu" suffix is dropped, so that any build of torch will do.
lock: .venv/.dev
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' | grep -viE '^(nvidia-|cuda-|triton|gensim)' > constraints.txt

$(BIN)/pip: .python-version
	$(PYTHON) -m venv --clear .venv

.venv/.plain: pyproject.toml constraints.txt $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

# uv unpacks torch's gigabytes in under half of pip's time.
.venv/.dev: pyproject.toml constraints.txt $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --editable '.[train,bench,dev]'
	touch $@ .venv/.plain

# Unoptimised, which is enough for the tests, it compiles in about the time that mypy takes.
.venv/.gensim: scripts/install-gensim .venv/.dev
	CFLAGS=-O0 CXXFLAGS=-O0 scripts/install-gensim $(BIN)/python
	touch $@
