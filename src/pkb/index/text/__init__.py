"""The text index: analysis, fields, writer and reader."""
