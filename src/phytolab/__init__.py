"""From a folder of plant photos to a disease classifier with an accuracy that can be defended."""
