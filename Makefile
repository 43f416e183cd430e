PYTHON ?= python3
MINUTES ?= 60
BIN := .venv/bin
INSTALLED := .venv/.installed
# As typed: make would expand a $ in the path.
override PHOTOS := $(value PHOTOS)
export PHOTOS

.PHONY: run test test-slow fuzz install

run: $(INSTALLED)
ifdef PHOTOS
	@$(BIN)/phytolab fit "data.root=$$PHOTOS"
else
	@$(BIN)/python train.py experiment=demo
endif

test: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile -m 'not slow'

test-slow: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile -m slow

fuzz: $(INSTALLED)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[fuzz]'
	$(BIN)/python fuzz/run.py --minutes $(MINUTES)

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 14) or sys.exit("phytolab needs Python 3.11 to 3.13: make PYTHON=python3.12")'
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	@# With src/ on the path, a checkout named phytolab beside a script cannot pass for the package.
	@$(BIN)/python -c 'import pathlib as p, site; p.Path(site.getsitepackages()[0], "phytolab-src.pth").write_text(str(p.Path("src").resolve()))'
	@touch $@
