"""Follow what each axis means through sequence models."""

__version__ = "0.1.0"
