name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {system: ubuntu-latest, python: "3.13"}
          - {system: windows-latest, python: "3.11"}
          - {system: macos-latest, python: "3.12"}
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: python make.py run
      - run: python make.py test
