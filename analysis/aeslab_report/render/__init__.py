"""The output formats. Each takes plain text and does its own escaping."""
