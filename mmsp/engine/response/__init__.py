"""The bytes of a response become events, or a typed error."""
