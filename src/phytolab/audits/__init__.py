"""What is wrong with a set of photos: leaks, shortcuts and suspect labels."""
