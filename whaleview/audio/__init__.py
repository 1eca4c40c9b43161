"""Finding, reading and playing sound."""
