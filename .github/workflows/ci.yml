name: CI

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
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - name: Allow user namespaces, for --confine
        if: runner.os == 'Linux'
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cargo/registry
            ~/.cache/tellin
          key: ${{ matrix.os }}-${{ hashFiles('Cargo.lock') }}
          restore-keys: ${{ matrix.os }}-
      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt
          rustup default 1.95
      - name: Use the Chrome of the image
        if: runner.os == 'macOS'
        run: echo 'CHROMIUM=/Applications/Google Chrome.app/Contents/MacOS/Google Chrome' >> "$GITHUB_ENV"
      # The expected results are those of bash 5.2 and the GNU tools.
      - name: Put the GNU tools first
        if: runner.os == 'macOS'
        run: |
          brew install bash coreutils diffutils findutils gawk gnu-sed gnu-tar grep
          for tools in coreutils findutils gawk gnu-sed gnu-tar grep; do
            echo "$(brew --prefix)/opt/$tools/libexec/gnubin" >> "$GITHUB_PATH"
          done
      - run: .ci/run
