"""The commands. Heavy imports stay inside them, so that `lic --help` is quick."""
