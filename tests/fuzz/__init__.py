"""Fuzz targets for the parsers. `make fuzz` explores them, and the tests replay seeded inputs."""
