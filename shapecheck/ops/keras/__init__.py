"""Keras layers, models and input pipelines."""
