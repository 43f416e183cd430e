name: shape
shape:
  canny: [50, 150]  # the low and the high threshold
