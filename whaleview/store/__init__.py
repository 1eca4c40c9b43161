"""The crash-safe store of clips and verdicts. docs/store.md describes the file."""
