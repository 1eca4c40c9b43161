"""Running a model: scoring clips and scanning recordings."""
