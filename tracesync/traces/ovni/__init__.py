"""The ovni format: a folder with one stream of events for each thread."""
