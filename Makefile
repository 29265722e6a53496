PYTHON ?= python3
BIN := .venv/bin
EXTRAS := formats,lsl,record
# A sourced ROS installation is used as it is; otherwise ROS comes as wheels, where those exist.
ifndef ROS_DISTRO
ifeq ($(shell uname -sm),Linux x86_64)
EXTRAS := $(EXTRAS),ros
endif
endif
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --use-pep517 --editable

.PHONY: install demo lint test

install: .venv/installed

.venv/installed: setup.py
	$(PYTHON) -m venv $(if $(ROS_DISTRO),--system-site-packages) .venv
	$(INSTALL) '.[$(EXTRAS)]'
	touch $@

.venv/tools-installed: .venv/installed
	$(INSTALL) '.[test]'
	touch $@

demo: install
	$(BIN)/affect-teleop demo $(ARGS)

lint: .venv/tools-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Tests against the wall clock mostly wait, so several share a core; they run apart from the rest.
test: lint
	$(BIN)/pytest --quiet --numprocesses 2 -m 'not realtime'
	$(BIN)/pytest --quiet --numprocesses 4 -m realtime
