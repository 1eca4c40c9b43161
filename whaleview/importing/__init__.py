"""Bringing audio, tables and other stores into a store, and loading its clips' audio."""
