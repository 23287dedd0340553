"""The turn loop and the models that take part in it."""
