"""The driver that follows real tensors: the decorator, the watcher, and their torch and Keras adapters."""
