"""The command line. Each command is loaded when it is run."""
