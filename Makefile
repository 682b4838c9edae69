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
MUTANTS_ARGS ?=

# Several of Debian's PostgreSQL versions to build and pack for, in place of PG_CONFIG.
PG_MAJORS ?=
PACKAGES_DIR ?= dist/packages
MAINTAINER ?= The query_audit contributors <query-audit@example.invalid>

IMAGES ?= $(addprefix postgres:,14 15 16 17 18) $(addprefix mysql:,8.0 8.4 9) $(addprefix mariadb:,10.11 11.4 11.8)
# A name with no host would be looked up on Docker Hub, where it is not ours.
IMAGE_PREFIX ?= localhost/query-audit
BASE_PREFIX ?= docker.io/library
# docker or podman. Empty: the one that works, Docker first.
CONTAINER_ENGINE ?=
BUILD_FLAGS ?=

export PROFILE PG_CONFIG PREFIX DESTDIR SERVERS_DIR CONDA_SERVERS PG_MAJORS PACKAGES_DIR MAINTAINER
export IMAGES IMAGE_PREFIX BASE_PREFIX CONTAINER_ENGINE BUILD_FLAGS

.PHONY: build install package images test-images push-images demo lint test bench docs clean

build:
	@scripts/build

# Under sudo, root usually has no Rust, and would leave files of its own in the checkout.
install: $(if $(SUDO_USER),,build)
	@scripts/install

package: build
	@scripts/package

images:
	@scripts/images build

test-images: images
	@scripts/images test $(PYTEST_ARGS)

push-images:
	@scripts/images push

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

.PHONY: mutants
mutants:
	@scripts/mutants $(MUTANTS_ARGS)

docs: build
	@scripts/rule-pages

.PHONY: screenshot
screenshot: build
	@scripts/screenshot

clean:
	rm -rf target dist
