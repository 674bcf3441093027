"""torch layers, losses and data loading."""
