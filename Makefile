PYTHON ?= python3
BIN := .venv/bin
# A sourced ROS installation is used as it is; otherwise ROS comes as wheels.
EXTRAS := formats,lsl,record,test
ifndef ROS_DISTRO
EXTRAS := $(EXTRAS),ros
endif

.PHONY: install demo lint test

install: .venv/installed

.venv/installed: setup.py
	$(PYTHON) -m venv $(if $(ROS_DISTRO),--system-site-packages) .venv
	$(BIN)/python -m pip install --quiet --use-pep517 --editable '.[$(EXTRAS)]'
	touch $@

demo: install
	$(BIN)/affect-teleop demo $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Tests against the wall clock mostly wait, so several share a core; they run apart from the rest.
test: lint
	$(BIN)/pytest --quiet --numprocesses 2 -m 'not realtime'
	$(BIN)/pytest --quiet --numprocesses 3 -m realtime
