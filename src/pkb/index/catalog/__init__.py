"""The catalog's schema and all of its SQL, behind typed records."""
