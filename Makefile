PYTHON ?= python3

.PHONY: demo test lint benchmark

demo: .venv-demo/ready
	.venv-demo/bin/briskmlp train digits

test: .venv/ready
	.venv/bin/pytest --numprocesses 2 --dist loadfile

lint: .venv/ready
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

benchmark: .venv-benchmark/ready
	.venv-benchmark/bin/python -m benchmarks.speed $(ARGS)

.venv/ready: EXTRAS = [dev]
.venv-benchmark/ready: EXTRAS = [benchmark]
%/ready: pyproject.toml
	$(PYTHON) -m venv $*
	$*/bin/pip install --quiet --editable ".$(EXTRAS)"
	touch $@
