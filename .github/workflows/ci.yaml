name: CI

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    # The tests' packages are pinned for this Python, and one test needs Debian.
    container:
      image: python:3.11-bookworm
      # Bazel's sandbox needs namespaces, and its servers a process that reaps them.
      options: --init --privileged
      # A runner promises 14 GB. These are the host's SDKs, which make room for the rest.
      volumes:
        - /usr/local/lib/android:/spare/android
        - /usr/local/.ghcup:/spare/ghcup
        - /usr/share/dotnet:/spare/dotnet
        - /usr/share/swift:/spare/swift
    timeout-minutes: 90
    steps:
      - name: Make room, and install the zip that Bazel's test runner calls
        env:
          NEEDED_GB: 30
        run: |
          find /spare -mindepth 2 -delete
          free=$(df --block-size=1G --output=avail "$HOME" | tail -n 1)
          [ "$free" -ge "$NEEDED_GB" ] || { echo "The tests need $NEEDED_GB GB, and $free are free."; exit 1; }
          apt-get update && apt-get install --yes zip
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - name: Lint, build and test
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          .ci/run
          python -m zipfile -e bazel-testlogs/tests/systems/cross_test/test.outputs/outputs.zip cross-built
      - uses: actions/upload-artifact@v4
        with:
          name: cross-built
          path: cross-built/*.whl

  # With Bazelisk and the central registry, as users build.
  examples:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        bazel: [7.x, 8.x, 9.x]
        example: [consumer, workspace]
        exclude:
          - { bazel: 9.x, example: workspace }
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - name: Build, install and import a wheel
        working-directory: examples/${{ matrix.example }}
        env:
          USE_BAZEL_VERSION: ${{ matrix.bazel }}
        run: bazelisk test //:wheel_test --test_output=errors

  # The real loaders, on what the command writes.
  native:
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 15
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, windows-2025]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install .
      - run: python .ci/native.py

  # The real loaders, on what the rules have cross-built.
  cross-built:
    needs: test
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 15
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, windows-2025]
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: cross-built
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python -m pip install --no-index --find-links . mathkit
      - run: python -c "import mathkit; assert mathkit.primes_below(10) == [2, 3, 5, 7]"

  release:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: [test, examples]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - name: Make the archive and the release
        env:
          GH_TOKEN: ${{ github.token }}
          RELEASE_URL: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}
        run: |
          .ci/archive dist "$GITHUB_REF_NAME" >snippet
          { echo '```starlark'; cat snippet; echo '```'; } >notes.md
          gh release create "$GITHUB_REF_NAME" --notes-file notes.md dist/*.tar.gz
