"""The entry point: commands, the app, settings and wiring."""
