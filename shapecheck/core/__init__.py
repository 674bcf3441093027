"""Axes, sizes, facts and findings: the vocabulary that both drivers share."""
