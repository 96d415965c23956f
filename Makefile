PYTHON ?= python3
# Inputs add up, so the sample has a project of its own, and leaves any that gets real audio.
PROJECT ?= $(if $(AUDIO),project,sample-project)
DATA ?= ../shared/data
BIN = .venv/bin
# On all cores, which pip does not do. Some packages ship files that are not meant to compile.
COMPILE = $(BIN)/python -m compileall -qq -j0 .venv/lib mosscap_* >/dev/null 2>&1 || true
# Passed through the environment, so that spaces and quotes in a path stay part of it.
export AUDIO PROJECT DATA

.PHONY: run test lint docs bench quality weights

run: .venv/.run
	@case "$$AUDIO" in "~/"*) AUDIO="$$HOME/$${AUDIO#??}";; esac; \
	if [ "$${AUDIO:-samples}" != samples ] && grep -qsF "$$(pwd -P)/samples\"" "$$PROJECT/mosscap.toml"; then set -- --remove samples; fi; \
	[ -e "$$PROJECT/mosscap.toml" ] || AUDIO="$${AUDIO:-samples}"; \
	$(BIN)/mosscap run -p "$$PROJECT" "$$@" -- $${AUDIO:+"$$AUDIO"}

test: .venv/.dev
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: .venv/.dev
	$(BIN)/python -m docs.generate

bench: .venv/.dev
	$(BIN)/python -m benchmarks.speed "$$DATA" $(SHAPES)

quality: .venv/.dev
	$(BIN)/python -m benchmarks.quality "$$DATA"

weights: .venv/.dev
	$(BIN)/python -m mosscap_assets.fitting.shipped "$$DATA" $(PARTS) $(if $(OUT),--out "$(OUT)")

.venv/.run: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "mosscap needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile -c constraints.txt -e .
	@$(COMPILE)
	@touch $@

.venv/.dev: .venv/.run
	$(BIN)/pip install --quiet --no-compile -c constraints.txt -e ".[dev]"
	@$(COMPILE)
	@touch $@
