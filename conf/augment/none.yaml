flip: false
rotation: 0
zoom_in: 0
zoom_out: 0
brightness: 0
colour: 0
changes: 0
