"""W&B and its dashboards."""
