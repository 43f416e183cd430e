# Any logger of Lightning: logger._target_=mine.Logger. Any other logger.KEY is an argument of it.
_target_: ???
