name: deep
deep: true
