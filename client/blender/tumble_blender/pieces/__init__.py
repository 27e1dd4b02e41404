"""Makes objects for the pieces of fractured bodies, and removes them again."""
