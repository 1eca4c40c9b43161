"""Looking inside models and data: paths, states, frames and averages."""
