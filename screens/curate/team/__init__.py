"""Curating together: filters, history, disputes and progress."""
