PYTHON ?= python3
BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile
INTEGRATION := tests/pages tests/cluster

.PHONY: run test integration delivery lint browser nginx postgresql

run: .venv/installed
	$(BIN)/shadowprice app $(ARGS)

test: lint postgresql
	$(PYTEST) $(addprefix --ignore=,$(INTEGRATION)) $(ARGS)

# The pages in a browser, and training on a Ray cluster.
integration: browser
	$(PYTEST) $(INTEGRATION) $(ARGS)

# Installs into a clean environment, runs the manual's examples and its proxy, and checks WCAG AA.
delivery: browser nginx
	$(PYTEST) tests/delivery/*.py

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The tests use the Chromium on PATH. Without one, install Debian's (as root) or Playwright's.
browser: .venv/installed-dev
	@command -v chromium || command -v chromium-browser || command -v google-chrome \
		|| { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq chromium; } \
		|| $(BIN)/playwright install chromium

postgresql:
	@command -v initdb || ls /usr/lib/postgresql/*/bin/initdb \
		|| { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq postgresql; } \
		|| { echo "Install PostgreSQL first."; exit 1; }

nginx:
	@PATH="$$PATH:/usr/sbin" command -v nginx \
		|| { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq nginx-light; } \
		|| { echo "Install nginx first."; exit 1; }

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet -r requirements.txt -e '.[auth,econml,postgresql,ray,sqlite,dev]'
	touch $@
