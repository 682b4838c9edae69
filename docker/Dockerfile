# Adds query_audit to a database image. docs/images.md describes the result, and `make images` builds them all.
#
#   docker build --file docker/Dockerfile --target postgres --build-arg BASE=postgres:17 .
#   docker build --file docker/Dockerfile --target mysql --build-arg BASE=mysql:8.4 .
#   docker build --file docker/Dockerfile --target mysql --build-arg BASE=mariadb:11.8 .

ARG BASE=docker.io/library/postgres:18
# A program needs a glibc as new as the one that it was linked with, and this one is older than any base's.
ARG RUST=docker.io/library/rust:1.95-bullseye

FROM ${RUST} AS rust

# The command and the MySQL plugin do not depend on the base, so all images share this stage.
FROM rust AS command
ARG PROFILE=release
COPY . /source
RUN --mount=type=cache,id=query-audit,target=/cache,sharing=locked /source/docker/compile

# The extension is compiled in the base, against the headers of the very server that will load it.
FROM ${BASE} AS extension
COPY scripts/setup scripts/common.sh /source/scripts/
RUN cd /source && scripts/setup cc certificates postgres
ARG PROFILE=release
COPY . /source
RUN --mount=type=cache,id=query-audit,target=/cache,sharing=locked \
    --mount=type=bind,from=rust,source=/usr/local/rustup,target=/usr/local/rustup \
    /source/docker/compile --libraries

FROM ${BASE} AS postgres
COPY --from=command /source/dist/bin /opt/query-audit/bin
COPY --from=extension /source/dist/lib/postgresql-${PG_MAJOR} /opt/query-audit/lib/postgresql-${PG_MAJOR}
COPY sql/postgres/query_audit* /opt/query-audit/extension/
COPY LICENSE-* docker/common.sh docker/query-audit docker/postgres/* /opt/query-audit/
RUN bash /opt/query-audit/install

FROM ${BASE} AS mysql
COPY --from=command /source/dist /opt/query-audit
COPY LICENSE-* docker/common.sh docker/query-audit docker/mysql/* /opt/query-audit/
RUN bash /opt/query-audit/install
