#!/bin/sh
# Prepares a remote host, from the sources that were just unpacked around this file. It writes
# nothing outside aeslab's own folder, and its last line on stderr is what the user is shown.
set -eu

fail() {
    echo "$1" >&2
    exit 2
}

: >agent.new && chmod +x agent.new && [ -x agent.new ] ||
    fail "no program can run from $PWD there, as when it is mounted noexec; remount it with exec"
command -v "${CC:-cc}" >/dev/null && command -v make >/dev/null ||
    fail "it has no C compiler or no make; install them there (Debian: apt install gcc libc6-dev make)"
python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null ||
    fail "it has no Python 3.11 or later; install it there (Debian: apt install python3 python3-venv)"

# One environment for each set of locked packages, shared by all versions of the sources.
environment=../python-$(cksum <requirements/host.txt | cut -d ' ' -f 1)
if [ ! -e "$environment/ready" ]; then
    python3 -m venv --system-site-packages "$environment" >set-up.log 2>&1 ||
        fail "Python cannot make a virtual environment; install it there (Debian: apt install python3-venv)"
    "$environment/bin/python" -m pip install --require-hashes -r requirements/host.txt >set-up.log 2>&1 ||
        fail "pip cannot install the packages: $(tail -n 1 set-up.log); see $PWD/set-up.log there"
    touch "$environment/ready"
fi

make -s -j "$(nproc)" -C experiments/native >set-up.log 2>&1 ||
    fail "the build failed: $(grep -m 1 -i error set-up.log); see $PWD/set-up.log there"
sh scripts/get-dieharder >>set-up.log 2>&1 || true

cat >agent.new <<AGENT
#!/bin/sh
here=\$(cd "\$(dirname "\$0")" && pwd)
export PYTHONPATH="\$here/experiments:\$here/analysis"
exec "\$here/$environment/bin/python" -m aeslab.hosts.agent "\$@"
AGENT
mv agent.new agent
