"""A job's life: from settings to finished run folders, singly or in a sweep."""
