"""The method of `fit`: one pass of frozen backbones, a ridge and patch heads, blended out of fold."""
