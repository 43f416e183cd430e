# A pipeline of your own: augment._target_=mine.pipeline. Any other augment.KEY is an argument of it.
_target_: ???
