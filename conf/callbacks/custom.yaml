# A callback of your own: callbacks._target_=mine.Callback. Any other callbacks.KEY is an argument of it.
_target_: ???
