# Short names for the tasks of make.py.
PYTHON ?= python3
# As typed: make would expand a $ in the path.
override PHOTOS := $(value PHOTOS)
export PHOTOS

.PHONY: run test test-slow fuzz install

run:
	@$(PYTHON) make.py run $(if $(PHOTOS),-- "$$PHOTOS")

test test-slow:
	@$(PYTHON) make.py $@

fuzz:
	@$(PYTHON) make.py fuzz $(MINUTES)

install:
	@$(PYTHON) make.py install dev
