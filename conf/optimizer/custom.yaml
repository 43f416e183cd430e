# An optimizer of your own: optimizer._target_=mine.Lion. Any other optimizer.KEY is an argument of it.
_target_: ???
lr: 0.001
