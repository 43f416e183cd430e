# A network of your own: model._target_=mine.Net. Any other model.KEY is an argument of it.
_target_: ???
