"""The comparison of our objectives with the built-in ones, on labels with injected faults."""
