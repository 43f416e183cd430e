"""Which photos are related: copies, crops and bursts."""
