"""Drawing the changed lines of a file, for the transcript and for `/diff`."""
