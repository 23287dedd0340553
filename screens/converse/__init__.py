"""Playing, watching and rereading conversations."""
