# A scheduler of your own: scheduler._target_=mine.Warmup. Any other scheduler.KEY is an argument of it.
_target_: ???
