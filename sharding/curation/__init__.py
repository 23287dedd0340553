"""Making shards: propose, edit, check and verify."""
