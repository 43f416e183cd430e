"""Writing files, and writing to the terminal."""
