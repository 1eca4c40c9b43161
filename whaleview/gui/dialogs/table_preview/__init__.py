"""The preview of a table, in which the user says how it is to be read."""
