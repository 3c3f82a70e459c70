# The checks of .ci/run, less the conformance cases, which are not in this repository.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: make test
      - run: make lint
      - run: make test-browser MMSP_CHROMIUM=google-chrome
      - run: .ci/check-install

  typescript:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        node: ["20", "24", "26"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
      - run: make test-typescript

  plan:
    runs-on: ubuntu-latest
    outputs:
      matrix: ${{ steps.plan.outputs.matrix }}
    steps:
      - uses: actions/checkout@v4
      - id: plan
        run: echo "matrix=$(python3 .github/ci/plan.py)" >> "$GITHUB_OUTPUT"

  # One job for each key or server in .github/ci/models.json. Without its secret, a job's tests skip.
  live:
    needs: plan
    name: live (${{ matrix.name }})
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - if: matrix.server
        uses: mamba-org/setup-micromamba@v2
      - if: matrix.server
        uses: actions/cache@v4
        with:
          path: ~/.cache/mmsp-live
          key: live-${{ hashFiles('tests/live/server/**') }}
      - if: matrix.server
        run: make live && tests/live/server/with-server.sh make test-typescript
      - if: matrix.key_env
        env:
          KEY_ENV: ${{ matrix.key_env }}
          KEY: ${{ secrets[matrix.key_env] }}
          AWS_REGION: ${{ vars.AWS_REGION }}
          AZURE_OPENAI_ENDPOINT: ${{ vars.AZURE_OPENAI_ENDPOINT }}
        run: |
          make .venv/installed-dev
          env "$KEY_ENV=$KEY" .venv/bin/pytest tests/live/test_contract.py
