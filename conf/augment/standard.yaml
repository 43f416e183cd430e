flip: true
rotation: 180
zoom_in: 0.3
zoom_out: 0.1
brightness: 0.2
colour: 0
changes: 0
