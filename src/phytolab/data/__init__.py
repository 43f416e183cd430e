"""Photos on disk to the photo table, its split and its pixels."""
