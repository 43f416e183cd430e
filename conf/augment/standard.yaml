flip: true
rotation: 30
zoom: 0.2
brightness: 0.2
