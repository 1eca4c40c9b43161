"""Making models: recipes, fitting, calibration, adaptation and model selection."""
