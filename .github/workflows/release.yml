# Tests the images on the official bases, and the packages on Debian. A tag such as v0.2.0 also publishes them.
name: Images and packages

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

jobs:
  version:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - name: Check that the tag names this version
        if: github.ref_type == 'tag'
        run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml

  # One job for each server, whose images share what it compiles.
  images:
    needs: version
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        include:
          - server: postgres
            images: postgres:14 postgres:15 postgres:16 postgres:17 postgres:18
          - server: mysql
            images: mysql:8.0 mysql:8.4 mysql:9
          - server: mariadb
            images: mariadb:10.11 mariadb:11.4 mariadb:11.8
    name: images (${{ matrix.server }})
    env:
      IMAGES: ${{ matrix.images }}
      SERVER: ${{ matrix.server }}
    steps:
      - uses: actions/checkout@v5
      - name: Build and test
        run: |
          make test-images IMAGE_PREFIX="ghcr.io/${GITHUB_REPOSITORY,,}" \
            BUILD_FLAGS="--label org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - name: Keep the tested images for publishing
        if: github.ref_type == 'tag'
        run: docker save --output "$SERVER.tar" "ghcr.io/${GITHUB_REPOSITORY,,}/$SERVER"
      - uses: actions/upload-artifact@v4
        if: github.ref_type == 'tag'
        with:
          name: images-${{ matrix.server }}
          path: ${{ matrix.server }}.tar
          retention-days: 1

  packages:
    needs: version
    runs-on: ubuntu-24.04
    container: rust:1.95-bookworm
    env:
      PG_MAJORS: 14 15 16 17 18
    steps:
      - uses: actions/checkout@v5
      - name: Install the servers
        env:
          DEBIAN_FRONTEND: noninteractive
        run: |
          apt-get update
          apt-get install --yes postgresql-common
          /usr/share/postgresql-common/pgdg/apt.postgresql.org.sh -y
          for major in $PG_MAJORS; do
            apt-get install --yes --no-install-recommends "postgresql-$major" "postgresql-server-dev-$major"
          done
          scripts/setup compiler postgres mariadb
          scripts/venv requirements.txt
      - name: Build
        run: make package MAINTAINER="$GITHUB_REPOSITORY_OWNER <$GITHUB_REPOSITORY_OWNER@users.noreply.github.com>"
      - name: Test
        run: |
          PG_MAJORS='' target/venv/bin/pytest tests/test_packages.py tests/test_command_install.py
          apt-get install --yes ./dist/packages/*.deb
          query-audit --version
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: dist/packages

  # Nothing is published unless everything passed.
  publish:
    if: github.ref_type == 'tag'
    needs: [images, packages]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v4
        with:
          path: artifacts
      - name: Push the images
        run: |
          for archive in artifacts/images-*/*.tar; do docker load --input "$archive" && rm "$archive"; done
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          make push-images IMAGE_PREFIX="ghcr.io/${GITHUB_REPOSITORY,,}"
      - name: Make the release
        working-directory: artifacts/packages
        run: |
          sha256sum ./*.deb ./*.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*
