"""The study: one SQLite file."""
