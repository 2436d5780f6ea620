"""One self-contained HTML page for hotel managers."""
