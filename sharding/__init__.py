"""The method: shards, conversations and their judges. No screens, no tables."""
