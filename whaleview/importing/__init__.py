"""Bring audio, tables and other stores into a store, and load its clips' audio."""
