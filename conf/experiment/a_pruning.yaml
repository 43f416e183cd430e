# @package _global_
# The grid of pruning_scratch, under paper A's protocol and recipe.
defaults: [pruning_scratch, paper_a]
