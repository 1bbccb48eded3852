"""Where sentences come from, and the Parquet store."""
