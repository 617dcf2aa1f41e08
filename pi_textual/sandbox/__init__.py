"""Confines the built-in tools with the system's own sandbox. Nothing here is imported until one is needed."""
