"""Messages and config become an HTTP request."""
