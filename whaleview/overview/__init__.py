"""The long-term spectral average: computing it, caching it and reading it at any zoom."""
