"""The advice, page one and the gaps. It reads findings, and never the table of a section."""
