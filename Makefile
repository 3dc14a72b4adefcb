# Any Python 3 that can run uv. The product runs on the version in .python-version, which uv finds or downloads.
PYTHON ?= python3
PYTHON_VERSION := $(shell cat .python-version)
BIN := .venv/bin
UV := .uv/bin/uv
INSTALL := $(UV) pip install --quiet --python $(BIN)/python --constraints constraints.txt --editable
SOURCES := .venv/pyvenv.cfg pyproject.toml constraints.txt $(wildcard locale/*/LC_MESSAGES/*.po)
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

.PHONY: install demo serve test test-fast lint bench messages wheel constraints

install: .venv/has-product

demo: .venv/has-product
	$(BIN)/underwriting-desk demo $(ARGS)

serve: .venv/has-product
	$(BIN)/underwriting-desk serve $(ARGS)

test: .venv/has-test
	$(PYTEST) $(ARGS)

test-fast: .venv/has-test
	$(PYTEST) -m "not (browser or subprocess or fuzz)" $(ARGS)

# A temporary DESK_HOME keeps the checks away from a real installation.
lint: .venv/has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	@home=$$(mktemp -d) && trap 'rm -rf "$$home"' EXIT && export DESK_HOME=$$home DATABASE_URL= && set -x && \
		$(BIN)/mypy && $(BIN)/underwriting-desk makemigrations --check --dry-run

bench: .venv/has-bench
	$(BIN)/python -m benchmarks $(ARGS)

# Needs GNU gettext.
messages: .venv/has-product
	$(BIN)/underwriting-desk makemessages --locale zh_Hans --no-obsolete --no-location --no-wrap \
		--ignore tests --ignore benchmarks --ignore docs

wheel: .venv/pyvenv.cfg
	$(UV) build --quiet --wheel --python $(BIN)/python

# Pins the latest release of every library.
constraints: .venv/pyvenv.cfg
	$(UV) pip compile --quiet --python $(BIN)/python --upgrade --all-extras --no-annotate \
		--custom-compile-command "make constraints" --output-file constraints.txt pyproject.toml

# Runs from / because inside the checkout pyenv would demand the version in .python-version, which may be absent.
$(UV):
	@echo "Installing uv into .uv…"
	@cd / && $(PYTHON) -m venv --clear "$(CURDIR)/.uv" && "$(CURDIR)/.uv/bin/python" -m pip install --quiet uv || { \
		echo "Could not install uv with $(PYTHON). It needs the venv module (Debian: apt install python3-venv)." \
			"To use another interpreter, run: make PYTHON=/path/to/python3" >&2; exit 1; }

.venv/pyvenv.cfg: .python-version | $(UV)
	@cd / && "$(CURDIR)/$(UV)" venv --quiet --no-project --clear --python $(PYTHON_VERSION) "$(CURDIR)/.venv" || { \
		echo "Python $(PYTHON_VERSION) was not found and could not be downloaded." \
			"Install it (for example: pyenv install $(PYTHON_VERSION)), put it on PATH and run make again." >&2; exit 1; }

.venv/has-product: $(SOURCES) | $(UV)
	@echo "Installing Underwriting Desk into .venv…"
	$(INSTALL) . --reinstall-package underwriting-desk
	@touch $@

.venv/has-%: $(SOURCES) | $(UV)
	$(INSTALL) '.[$*]' --reinstall-package underwriting-desk
	@touch $@ .venv/has-product
