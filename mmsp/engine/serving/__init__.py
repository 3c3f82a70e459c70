"""The other direction: a request in a wire's format becomes messages and config, and events become its answer."""
