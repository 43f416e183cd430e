name: demo
published: null
