# Builds and tests the packages of a tag, and attaches them to a draft of its release.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        machine: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.machine }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - if: runner.os == 'macOS'
        run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      - run: pipx run 'cibuildwheel>=3,<4' --output-dir dist
        env:
          # One abi3 wheel serves every version from 3.10 on.
          CIBW_BUILD: cp312-manylinux* cp312-macosx*
          CIBW_BEFORE_ALL_LINUX: >-
            curl --proto '=https' -sSf https://sh.rustup.rs |
            sh -s -- -y --profile minimal --default-toolchain 1.95.0
          CIBW_ENVIRONMENT_LINUX: PATH=$HOME/.cargo/bin:$PATH
          CIBW_ENVIRONMENT_MACOS: MACOSX_DEPLOYMENT_TARGET=14.0
          CIBW_TEST_COMMAND: >-
            pip install -r {project}/python/tests/requirements.txt &&
            skep --ephemeral -e 'select 1' && pytest {project}/python/tests
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.machine }}
          path: dist/*.whl

  source:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: pipx run build --sdist
      - uses: actions/upload-artifact@v4
        with:
          name: source
          path: dist/*.tar.gz

  release:
    if: github.ref_type == 'tag'
    needs: [wheel, source]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --draft --repo "$GITHUB_REPOSITORY" dist/*
        env:
          GH_TOKEN: ${{ github.token }}
