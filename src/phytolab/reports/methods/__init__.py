"""The methods paragraph, written from what the runs recorded, and the works that it cites."""
