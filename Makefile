# Each target sets up what it needs in .venv.
PYTHON ?= python3
# With a card, use CUDA=cuda13 or CUDA=cuda12.
CUDA ?= nvrtc
BIN := .venv/bin

.PHONY: demo test test-windows test-arm test-containers lint docs figures bench

demo: .venv/installed
	$(BIN)/stdsnake demo

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# Needs micromamba, and Debian 12's wine, wine64 and gcc-mingw-w64-x86-64-win32.
test-windows: | $(BIN)/pip
	tests/windows.sh $(BIN)/pip build/windows -m pytest --ignore=tests/editor

# Needs root on Debian 12, mmdebstrap and qemu-user-static.
test-arm: .venv/installed-dev
	tests/arm.sh $(BIN)/python build/arm

# Needs root on Debian 12, buildah and mmdebstrap.
test-containers: .venv/installed-dev
	tests/containers.sh $(BIN)/python

lint: .venv/installed-dev node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	npm run --silent lint

docs: .venv/installed-dev
	$(BIN)/mkdocs build
	@echo "The manual is build/site/index.html"

figures: .venv/installed-dev
	$(BIN)/python docs/figures/draw.py
	$(BIN)/python docs/figures/report.py
	$(BIN)/python docs/figures/editor.py
	$(BIN)/python docs/figures/heart.py

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks

node_modules: package-lock.json
	npm ci --silent
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev,$(CUDA)]'
	touch $@ .venv/installed
