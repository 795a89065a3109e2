"""`CIPHER@ENGINE`, for any engine of the probe that needs only a cipher's name."""

from aeslab.errors import UnavailableError, unknown_name
from aeslab.machine import Machine
from aeslab.machine.base import BUILTIN_ENGINE
from aeslab.settings import Profile
from aeslab.subjects import builtin, custom, openssl
from aeslab.subjects.base import Cipher, Subject, refuse_option
from aeslab.subjects.engine import Engine
from aeslab.subjects.external import ExternalSubject

_WITH_OWN_PROVIDER = (BUILTIN_ENGINE, openssl.ENGINE, custom.PLUGIN_ENGINE, custom.COMMAND_ENGINE)


def implementations(profile: Profile, machine: Machine) -> list[str]:
    return [name for name in machine.engines if name not in _WITH_OWN_PROVIDER]


def create(
    cipher: str, implementation: str, option: str, profile: Profile, machine: Machine
) -> Subject:
    refuse_option(option, implementation)
    engine = Engine(machine, implementation, ("--cipher", cipher))
    if (said := engine.describe()) is None:
        if cipher in builtin.ciphers(machine):
            raise UnavailableError(f"@{implementation} does not provide {cipher}")
        raise unknown_name(f"cipher for @{implementation}", cipher, builtin.ciphers(machine))
    sizes = (said.key_bytes, said.iv_bytes, said.block_bytes)
    shape = Cipher(said.name or cipher, said.mode or "other", *sizes)
    subject = ExternalSubject(
        f"{shape.name}@{implementation}", shape, implementation, "other", engine
    )
    subject.can_decrypt, subject.continues = said.decrypts, said.continues
    return subject
