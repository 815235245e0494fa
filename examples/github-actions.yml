# Copy to .github/workflows/lockgate.yml. Set the repository variables LOCKGATE_GIT and LOCKGATE_REV
# to the address that you clone Lockgate from, and the commit to build.
name: Lockgate

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - id: cache
        uses: actions/cache@v4
        with:
          path: ~/.cargo/bin/lockgate
          key: lockgate-${{ runner.os }}-${{ vars.LOCKGATE_REV }}
      - name: Install Lockgate
        if: steps.cache.outputs.cache-hit != 'true'
        env:
          LOCKGATE_GIT: ${{ vars.LOCKGATE_GIT }}
          LOCKGATE_REV: ${{ vars.LOCKGATE_REV }}
        run: cargo install --locked --git "$LOCKGATE_GIT" --rev "$LOCKGATE_REV" lockgate
      - name: Write SARIF
        run: lockgate check --fail-on never --output sarif > "$RUNNER_TEMP/lockgate.sarif"
      - uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ runner.temp }}/lockgate.sarif
      - name: Fail on errors
        run: lockgate check --output github
