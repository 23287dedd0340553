"""Curate: review, edit and judge the shards of each instruction."""
