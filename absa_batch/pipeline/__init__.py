"""A scoring run: plan what is pending, score it in shards, and commit the results."""
