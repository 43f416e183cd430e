# A loss of your own: loss._target_=mine.Loss. Any other loss.KEY is an argument of it.
_target_: ???
