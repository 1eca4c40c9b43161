# This workflow has been checked with actionlint, but has never been run.
name: CI

on:
  push:
    branches: [main]
  pull_request:
  release:
    types: [published]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    name: The whole check, with Wine
    runs-on: ubuntu-24.04
    # Debian 12, whose Wine and NSIS the scripts in windows/ were written for.
    container: python:3.11-bookworm
    timeout-minutes: 180
    env:
      PIP_NO_CACHE_DIR: "1" # a second copy of PyTorch could fill the disk
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - run: .ci/run

  test:
    name: Tests, ${{ matrix.os }}, Python ${{ matrix.python }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, python: "3.14" }
          - { os: ubuntu-24.04-arm, python: "3.12" }
          - { os: windows-2025, python: "3.11" } # the installer's Python
          - { os: windows-2025, python: "3.13" }
          - { os: macos-15, python: "3.13" }
          - { os: macos-15-intel, python: "3.13" }
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python run.py test
      - name: Open the app as Finder does
        if: runner.os == 'macOS'
        run: |
          python run.py install launcher
          plutil -lint ~/Applications/whaleview.app/Contents/Info.plist
          open ~/Applications/whaleview.app --args --demo --store "$RUNNER_TEMP/demo.h5"
          for _ in $(seq 120); do
            [ -f "$RUNNER_TEMP/demo.h5" ] && break
            sleep 1
          done
          test -f "$RUNNER_TEMP/demo.h5"

  build-installer:
    name: Build the installer
    runs-on: ubuntu-24.04
    container: python:3.11-bookworm
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - run: python3 run.py install test
      - run: .venv/bin/python -m windows.installer
      - uses: actions/upload-artifact@v7
        with:
          name: whaleview-setup
          path: dist/whaleview-setup.exe
          if-no-files-found: error

  try-installer:
    name: Install, use and remove it on Windows
    needs: build-installer
    runs-on: windows-2025
    timeout-minutes: 20
    defaults:
      run:
        shell: pwsh
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: whaleview-setup
      - name: Install
        run: |
          $setup = Start-Process .\whaleview-setup.exe -ArgumentList /S -Wait -PassThru
          exit $setup.ExitCode
      - name: Score a sound, with the command that is now on the user's PATH
        run: |
          $PSNativeCommandUseErrorActionPreference = $true
          $env:Path = [Environment]::GetEnvironmentVariable('Path', 'User') + ';' + $env:Path
          whaleview --version
          New-Item -ItemType Directory clips
          python -c "import os, wave; w = wave.open('clips/noise.wav', 'w'); w.setparams((1, 2, 2000, 0, 'NONE', '')); w.writeframes(os.urandom(8000)); w.close()"
          whaleview score clips --out scores.csv
          if (@(Import-Csv scores.csv).Count -ne 1) { throw 'The sound was not scored.' }
      - name: Remove
        run: |
          $folder = "$env:LOCALAPPDATA\Programs\whaleview"
          Start-Process "$folder\whaleview-uninstall.exe" -ArgumentList /S -Wait
          if (Test-Path "$folder\whaleview-window.exe") { throw 'whaleview is still installed.' }

  release:
    name: Attach the installer to the release
    if: github.event_name == 'release'
    needs: [check, test, try-installer]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: whaleview-setup
      - run: gh release upload "$TAG" whaleview-setup.exe --clobber
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
          TAG: ${{ github.event.release.tag_name }}
