PYTHON ?= python3
BIN := .venv/bin
NPM_TOOLS := @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0 \
	@github/copilot@1.0.102 opencode-ai@1.19.5 \
	husky@9.1.7 lefthook@2.2.2
CONDA_TOOLS := git=2.56 git-lfs jujutsu=0.40 gh=2.102

.PHONY: demo quick test check bench reference picture tools

demo: .venv/.runtime
	$(BIN)/loopctl demo

quick: check .tools/wheels/.done
	$(BIN)/pytest -n auto --dist worksteal -m 'not slow' $(ARGS)

test: tools
	$(BIN)/pytest -n auto --dist worksteal $(ARGS)

check: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: tools
	$(BIN)/python -m tests.bench $(ARGS)

reference: .venv/.dev
	$(BIN)/python -m tests.support.reference > docs/commands.md

picture: tools
	$(BIN)/pytest tests/agents/test_evening_to_merged.py --picture=$(CURDIR)/docs/evening-to-merged.svg

tools: .venv/.dev .tools/wheels/.done .tools/npm/.done .tools/conda/.done \
	.tools/git-2.34/.done .tools/git-2.30/.done .tools/gitea/.done

.venv/.runtime: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: .venv/.runtime
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

# The tests have no network, so the packaging tests install from here.
.tools/wheels/.done: .venv/.runtime
	$(BIN)/pip wheel --quiet --wheel-dir .tools/wheels . hatchling
	rm .tools/wheels/loopctl-*.whl
	touch $@

# Without CI=true, lefthook's install script would put its hooks into this checkout.
.tools/npm/.done: Makefile
	@if command -v npm >/dev/null; then \
		mkdir -p .tools/npm && CI=true npm install --prefix .tools/npm --no-audit --no-fund --loglevel=error \
		$(NPM_TOOLS) && touch $@; \
	else echo "npm is not installed: tests of the real agents and hook managers will be skipped"; fi

.tools/conda/.done: Makefile
	@if command -v micromamba >/dev/null; then \
		rm -rf .tools/conda && micromamba create --quiet --yes --prefix "$(CURDIR)/.tools/conda" \
		--override-channels --channel conda-forge $(CONDA_TOOLS) && touch $@; \
	else echo "micromamba is not installed: tests with a current git and git-lfs will be skipped"; fi

.tools/gitea/.done: Makefile
	@if command -v micromamba >/dev/null; then \
		rm -rf $(@D) && micromamba create --quiet --yes --prefix "$(CURDIR)/$(@D)" \
		--override-channels --channel conda-forge gitea=1.25.5 && touch $@; \
	else echo "micromamba is not installed: tests with Gitea will be skipped"; fi

# The lowest git that loopctl supports, and one that it refuses.
.tools/git-%/.done:
	@if command -v micromamba >/dev/null; then \
		rm -rf $(@D) && micromamba create --quiet --yes --prefix "$(CURDIR)/$(@D)" \
		--override-channels --channel conda-forge git=$* && touch $@; \
	else echo "micromamba is not installed: tests with git $* will be skipped"; fi
