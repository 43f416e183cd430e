median: 0
clahe_clip: 0
clahe_tiles: 8
