BIN := .venv/bin

generate:
	$(BIN)/python -m tools.generate
