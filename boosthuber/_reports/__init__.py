"""Results as terminal text, HTML pages and CSV files."""
