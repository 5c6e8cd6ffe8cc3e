"""An S3 bucket as a source that notes are written to. Read `source.py` first; `bucket.py` makes its requests."""
