name: Benchmarks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # Runners differ too much for a stored baseline, so both commits are timed on this one, in turns.
  compare:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2
      - uses: Swatinem/rust-cache@v2
        with:
          shared-key: benchmarks
      - name: Compare the merge with its base
        run: cargo xtask bench --against HEAD^1 | tee -a "$GITHUB_STEP_SUMMARY"
        shell: bash

  history:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: Swatinem/rust-cache@v2
        with:
          shared-key: benchmarks
      - run: cargo xtask bench --out "$RUNNER_TEMP/bench.json" | tee -a "$GITHUB_STEP_SUMMARY"
        shell: bash
      - name: Add the times to the benchmarks branch
        run: |
          history=$RUNNER_TEMP/history
          if git fetch origin benchmarks:benchmarks; then
            git worktree add "$history" benchmarks
          else
            git worktree add --orphan -b benchmarks "$history"
          fi
          cd "$history"
          cp "$RUNNER_TEMP/bench.json" "$(date --utc +%FT%H%M%S)-${GITHUB_SHA:0:12}.json"
          git add .
          git config user.name "$GITHUB_ACTOR"
          git config user.email "$GITHUB_ACTOR@users.noreply.github.com"
          git commit --message "Time ${GITHUB_SHA:0:12}"
          # Another push may have added its times meanwhile.
          git push origin benchmarks || { git pull --rebase origin benchmarks && git push origin benchmarks; }
