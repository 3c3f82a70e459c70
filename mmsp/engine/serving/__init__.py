"""The other direction: a request in a wire's format becomes messages and config."""
