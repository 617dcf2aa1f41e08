"""The app as a live run: it can be asked, attached to and left."""
