"""Many runs pooled into configurations, which are ranked and compared."""
