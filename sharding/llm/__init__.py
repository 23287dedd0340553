"""The one gateway to models, and the embedded model."""
