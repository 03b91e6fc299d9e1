PYTHON ?= python3
VENV ?= .venv
PYTEST = PATH="$(abspath $(VENV))/bin:$$PATH" $(VENV)/bin/pytest -n 2 --dist loadfile

.PHONY: demo test test-slow lint

demo: $(VENV)/.run
	$(VENV)/bin/vfi demo

test: $(VENV)/.dev
	$(PYTEST) -m "not slow"

test-slow: $(VENV)/.dev
	$(PYTEST) -m slow

lint: $(VENV)/.dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

$(VENV)/bin/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: setup.cfg | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet --editable .
	touch $@

$(VENV)/.dev: setup.cfg | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/.run
