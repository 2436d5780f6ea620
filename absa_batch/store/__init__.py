"""The result table: its schema, commits, run reports and upkeep."""
