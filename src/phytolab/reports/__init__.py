"""The audit, run and sweep pages."""
