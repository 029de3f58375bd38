"""Reading CSV, TSV, Parquet and xlsx files."""
