name: colour
colour:
  bins: 32  # for each of the six RGB and HSV channels
