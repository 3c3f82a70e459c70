"""Names from the reference package's `mmsp.integration`."""
