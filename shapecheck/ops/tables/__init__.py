"""pandas and scikit-learn."""
