"""What the pages keep between reruns: shared caches, and each browser's choices."""
