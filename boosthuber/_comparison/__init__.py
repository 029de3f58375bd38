"""The comparison of objectives on one table."""
