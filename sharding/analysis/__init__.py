"""What the conversations and their labels add up to."""
