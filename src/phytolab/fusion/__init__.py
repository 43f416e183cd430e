"""Handcrafted and deep features, fused into a classical classifier."""
