flip: true
rotation: 180
zoom_in: 0.3
zoom_out: 0.1
brightness: 0
colour: 0.3
changes: 0
