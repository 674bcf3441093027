"""The linter: reads the user's code, and never imports or runs it."""
