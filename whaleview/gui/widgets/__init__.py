"""Controls and plots that know nothing of the session."""
