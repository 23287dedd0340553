"""Launching batches and following them."""
