"""The marks on what a search matched."""
