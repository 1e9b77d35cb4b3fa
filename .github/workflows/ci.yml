name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  DEMUR_DATA: ${{ vars.DEMUR_DATA }} # the runners' folder of public data sets

jobs:
  cpu:
    runs-on: [self-hosted, linux]
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the upgrade test runs the first release
      - name: Fail without the table that the accuracy floors were set on
        run: test -f "$DEMUR_DATA/tcga/benchmark.parquet"
      - run: .ci/run

  gpu:
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: ./run.sh dvc --version # installs
      - name: Fail without a GPU
        run: .venv/bin/python -c "import sys, torch; sys.exit(not torch.cuda.is_available())"
      - run: .venv/bin/python -m pytest tests/test_gpu.py tests/models tests/topology benchmarks
