flip: false
rotation: 0
zoom: 0
brightness: 0
