"""Reading files into a study."""
