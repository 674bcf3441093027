"""What library calls do to axes. Importing this package fills the table."""
