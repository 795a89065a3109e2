"""What was studied and where, for the title and the abstract's first sentence."""

from aeslab_report import DEFAULT_TITLE
from aeslab_report.dataset.hosts import Host
from aeslab_report.names import cipher_of
from aeslab_report.phrasing import listed
from aeslab_report.plain import brand, is_shipped, tested
from aeslab_report.study import Study


def is_bit_source(study: Study, subject: str) -> bool:
    """A user's file or program, whose bits were tested in place of a cipher's."""
    ciphers = (cipher_of(name) for h in study.hosts.values() for name in h.run.manifest.subjects)
    stem = cipher_of(subject.partition("/")[0])
    return "@custom" not in subject and not any(f"{c}-".startswith(f"{stem}-") for c in ciphers)


def _subjects(study: Study) -> list[tuple[Host, str]]:
    judged = [(study.hosts[f.host], each.subject) for f in study.findings for each in f.tested]
    return [*tested(study), *(each for each in judged if not is_bit_source(study, each[1]))]


def new_ciphers(study: Study) -> list[str]:
    own = (host.design(name) for host, name in _subjects(study) if host.is_own_cipher(name))
    return list(dict.fromkeys(name.partition("/")[0] for name in own))


def _standard(study: Study) -> str:
    """AES, or without it the others."""
    names = [host.family(name) for host, name in _subjects(study) if not host.is_own_cipher(name)]
    return "AES" if any(name.startswith("AES") for name in names) else listed(names)


def has_bit_source(study: Study) -> bool:
    return any(is_bit_source(study, t.subject) for each in study.findings for t in each.tested)


def title(study: Study) -> str:
    standard, designs = _standard(study), new_ciphers(study)
    if designs and standard != "AES":
        return DEFAULT_TITLE.replace("AES", "New ciphers" if designs[1:] else "A new cipher")
    if not standard and has_bit_source(study):
        return "A test of randomness"
    return DEFAULT_TITLE.replace("AES", standard or "AES")


def sentence(study: Study) -> str:
    things = ["a source of random bits"] * has_bit_source(study)
    if designs := new_ciphers(study):
        things.append(f"{len(designs)} new ciphers" if designs[1:] else "a new cipher")
    if standard := _standard(study):
        shipped = ((h, name) for h, name in tested(study) if is_shipped(h, name))
        count = len({brand(host, name) for host, name in shipped if "@custom" not in name})
        things.append(f"the standard cipher {standard}" + f" in {count} libraries" * (count > 1))
    said = f"With the test suite aeslab, we studied {listed(things) or 'encryption'}"
    said += f" on {_machines(study)}."
    tables = (study.rows(name, emulated=False) for name in ("packets", "speed", "energy"))
    timed = {name for table in tables for name in table.get("host", ())}
    if len(timed) == 1 < len(study.hosts):
        said += f" Speed and energy are those of {timed.pop()}."
    return said


def _machines(study: Study) -> str:
    def described(name: str) -> str:
        host = study.hosts[name]
        return f"{name} ({'emulated ' * host.emulated}{host.architecture})"

    count = len(study.hosts)
    if count == 1:
        return f"one computer, or host: {described(next(iter(study.hosts)))}"
    if count <= 3:
        return f"{count} computers, or hosts: {listed(map(described, study.hosts))}"
    kinds = listed(f"{'emulated ' * h.emulated}{h.architecture}" for h in study.hosts.values())
    return f"{count} computers, or hosts, with {kinds} processors"
