"""Plug-ins that take whole messages."""

import json

import pytest
from Crypto.Cipher import ChaCha20_Poly1305

import aeslab_report
from aeslab.errors import AeslabError, InputError
from aeslab.run.profile import load_profile
from aeslab.subjects import create_subject
from support import ROOT, aeslab, hardware_backends
from support.plugins import compile_plugin

CHACHA = "chacha20-poly1305"
OWN = {"mode": "stream", "key_bytes": 32, "iv_bytes": 12, "tag_bytes": 8}


def subject(library, **table):
    profile = load_profile("smoke", {"ciphers": {"mine": {"library": str(library), **table}}})
    return create_subject("mine", profile)


def vector(tag_bytes=8):
    sealer = ChaCha20_Poly1305.new(key=bytes(32), nonce=bytes(12))
    sealer.update(b"head")
    sealed, tag = sealer.encrypt_and_digest(b"text")
    parts = {"key": bytes(32), "iv": bytes(12), "aad": b"head", "plaintext": b"text"}
    parts |= {"ciphertext": sealed, "tag": tag[:tag_bytes]}
    return {name: value.hex() for name, value in parts.items()}


@pytest.mark.parametrize("style", [(), ("PREPARES",)], ids=["one-shot", "prepared key"])
def test_a_vendors_library_is_checked_as_the_standard_cipher(fake, style):
    good = subject(fake("PLUGIN", *style), implements=CHACHA)
    good.self_test()
    assert (good.cipher.name, good.describe()["timed_call"]) == (CHACHA, "message")
    bad = subject(fake("PLUGIN", *style, "FAULT=WRONG_WHEN_LONG", name="b.so"), implements=CHACHA)
    with pytest.raises(AeslabError, match="its tag for 1,420 bytes"):
        bad.self_test()


def test_an_own_aead_is_checked_by_its_vectors_and_forgeries(fake):
    subject(fake("PLUGIN"), **OWN, vectors=[vector()]).self_test()
    with pytest.raises(AeslabError, match="wrong tag for known answer 1"):
        subject(fake("PLUGIN"), **OWN, vectors=[vector() | {"tag": "00" * 8}]).self_test()
    with pytest.raises(AeslabError, match="accepted a forged tag"):
        subject(fake("PLUGIN", "FAULT=HALF_TAG"), **OWN | {"tag_bytes": 16}).self_test()
    with pytest.raises(AeslabError, match="does not export aeslab_plugin_open"):
        subject(fake("PLUGIN", "LACKS_OPEN"), **OWN).self_test()


def test_mistakes_in_the_table_are_named(fake):
    with pytest.raises(InputError, match="each needs a 'tag' of 8 bytes"):
        subject(fake("PLUGIN"), **OWN, vectors=[vector(16)])
    with pytest.raises(InputError, match="has tag_bytes = 16"):
        subject(fake("PLUGIN"), implements=CHACHA, tag_bytes=8)
    table = {"command": ["cat", "{key}", "{iv}"], "implements": CHACHA}
    with pytest.raises(InputError, match="must be a 'library'"):
        create_subject("mine", load_profile("smoke", {"ciphers": {"mine": table}}))


def write_profile(path, library, top):
    own = "".join(f"{key} = {json.dumps(value)}\n" for key, value in OWN.items())
    path.write_text(
        f'extends = "smoke"\n{top}\n'
        f'[ciphers.vendor]\nlibrary = "{library.name}"\nimplements = "{CHACHA}"\n'
        f'[ciphers.mine]\nlibrary = "{library.name}"\n{own}'
    )
    return path


def test_both_join_the_table_and_only_the_standard_one_is_advised(fake, tmp_path):
    profile = write_profile(tmp_path / "p.toml", fake("PLUGIN"), "packets.libraries = []")
    aeslab("run", "--profile", profile, "--only=packets", "--out", tmp_path / "run")
    rows = aeslab_report.load(tmp_path / "run").rows("choice", job="packets")
    advice = dict(zip(rows["subject"], rows["advice"], strict=True))
    assert (advice["vendor@custom"], advice["mine@custom"]) == ("use", "reference")


def test_an_aead_goes_through_the_other_suites(fake, tmp_path):
    top = f'subjects = ["vendor", "{CHACHA}@openssl"]\navalanche.trials = 500'
    profile = write_profile(tmp_path / "p.toml", fake("PLUGIN", "PREPARES"), top)
    only = "--only=identity,avalanche,leakage,speed"
    aeslab(
        "run", "--profile", profile, only, "--set=leakage.samples=2000", "--out", tmp_path / "run"
    )
    study = aeslab_report.load(tmp_path / "run")
    assert list(study["identity"]["verdict"]) == ["identical"] * 2
    assert "vendor@custom" in set(study["leakage"]["subject"]) & set(study["speed"]["subject"])


# Our own table code, or our hardware code, behind the plug-in interface.
GLUE = """
#include "aeslab_plugin.h"
#include "aeslab.h"
#include <stdlib.h>
void *aeslab_plugin_prepare(const uint8_t *key, size_t len, int decrypts) {
    const aeslab_backend *backend;
    aeslab_gcm_key *state = aligned_alloc(64, (sizeof *state + 63) / 64 * 64);
    aeslab_backend_find(BACKEND, &backend);
    aeslab_key cipher;
    aeslab_key_init(&cipher, backend, AESLAB_ENCRYPT, key, len);
    aeslab_gcm_key_init(state, &cipher);
    return state;
}
void aeslab_plugin_stop(void *state) { free(state); }
int aeslab_plugin_seal(void *key, const aeslab_plugin_message *m) {
    return aeslab_gcm_seal(key, m->nonce, 12, m->aad, m->aad_len,
                           m->in, m->out, m->len, m->tag, 16);
}
int aeslab_plugin_open(void *key, const aeslab_plugin_message *m) {
    return aeslab_gcm_open(key, m->nonce, 12, m->aad, m->aad_len,
                           m->in, m->out, m->len, m->tag, 16);
}
"""


@pytest.mark.parametrize("backend", ["table", *hardware_backends()[:1]])
def test_a_vendors_aes_is_single_stepped_too(aestool, tmp_path, backend):
    (tmp_path / "glue.c").write_text(GLUE)
    ours = ROOT / "experiments/native/build/ciphers/libaeslab.a"
    flags = [f'-DBACKEND="{backend}"', f"-I{ROOT / 'ciphers/include'}"]
    flags += ["-Wl,--whole-archive", ours, "-Wl,--no-whole-archive"]
    glue = compile_plugin(tmp_path / "glue.c", tmp_path / "glue.so", *flags)
    made = subject(glue, implements="aes-256-gcm")
    made.self_test()
    described = made.describe()
    assert described["code_path"] == ("table" if backend == "table" else "hardware")
    assert (described["traced"]["carryless_multiplies"] > 0) == (backend != "table")
