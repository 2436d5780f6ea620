"""SQL over a store: the views and the taxonomy."""
