name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    # .ci/run is written for Debian, whose chromium is no snap.
    container:
      image: python:3.11-bookworm
      options: --init
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run
