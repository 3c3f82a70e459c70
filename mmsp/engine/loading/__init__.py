"""Find mapping files and model tables, and merge their layers."""
