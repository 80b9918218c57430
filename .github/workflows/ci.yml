# Runs .ci/run. The runner has no GPU, so the tests that need one are built and skipped.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ci:
    runs-on: ubuntu-24.04
    container:
      image: nvidia/cuda:13.0.1-devel-ubuntu24.04
      # MPI's ranks talk through shared memory.
      options: --shm-size=2g
    timeout-minutes: 180
    env:
      DEBIAN_FRONTEND: noninteractive
    steps:
      # Without git, the checkout is no repository. Ubuntu 24.04 lacks LLVM 22.
      - name: Add git and LLVM's packages
        run: |
          apt-get update
          apt-get install -y --no-install-recommends bzip2 ca-certificates curl git
          curl -fsSL https://apt.llvm.org/llvm-snapshot.gpg.key -o /usr/share/keyrings/llvm.asc
          echo "deb [signed-by=/usr/share/keyrings/llvm.asc] https://apt.llvm.org/noble/ llvm-toolchain-noble-22 main" \
            >/etc/apt/sources.list.d/llvm.list
          git config --system --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
