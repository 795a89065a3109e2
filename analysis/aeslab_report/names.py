"""The parts of a subject's name: CIPHER@IMPLEMENTATION, and /rounds=N for a reduced cipher."""


def cipher_of(subject: str) -> str:
    return subject.partition("@")[0]


def implementation_of(subject: str) -> str:
    return subject.rpartition("@")[2]


def has_reduced_rounds(subject: str) -> bool:
    return "/rounds=" in subject


def without_implementation(subject: str) -> str:
    """With any number of rounds."""
    name, slash, option = subject.partition("/")
    return cipher_of(name) + slash + option
