name: texture
texture:
  angles: [0, 45, 90, 135]
  distance: 1
