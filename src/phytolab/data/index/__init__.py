"""From folders and label tables to a list of labelled photos."""
