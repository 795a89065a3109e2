"""The advice, the digest and the gaps. It reads findings, and never the table of a section."""
