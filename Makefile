# docs/contributing.md explains the targets and variables. The work is done in scripts/.

# release, or dev for a fast build.
PROFILE ?= release
# The PostgreSQL to build and install for. Empty: the first that is found.
PG_CONFIG ?=
# The server of `make demo`: postgres, mariadb or mysql.
ENGINE ?= postgres
PREFIX ?= /usr/local
DESTDIR ?=
# Where conda-forge's servers go. The account that they run as must be able to read it, and cannot read /root.
SERVERS_DIR ?= $(or $(TMPDIR),/var/tmp)/query-audit/servers
CONDA_SERVERS ?= postgresql-14 postgresql-18 mysql-8.0 mysql-8.4 mysql-9
PYTEST_ARGS ?=
# For each of the fuzz targets, which are all of fuzz/src/bin unless named.
FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?=

export PROFILE PG_CONFIG PREFIX DESTDIR SERVERS_DIR CONDA_SERVERS

.PHONY: build install demo lint test bench docs clean

build:
	@scripts/build

# Under sudo, root usually has no Rust, and would leave files of its own in the checkout.
install: $(if $(SUDO_USER),,build)
	@scripts/install

demo:
	@scripts/demo $(ENGINE)

lint:
	@scripts/lint

test:
	@scripts/test $(PYTEST_ARGS)

bench:
	@PROFILE=release scripts/bench

.PHONY: fuzz
fuzz:
	@scripts/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

docs: build
	@scripts/rule-pages

clean:
	rm -rf target dist
