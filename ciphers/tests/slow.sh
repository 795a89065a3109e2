#!/bin/sh
# One of the slow checks. usage, from ciphers/: sh tests/slow.sh CHECK BUILD VECTOR_FOLDER
set -eu
check=$1 native=$2 vectors=$3
build=$native/$check

need() {
    for tool in "$@"; do
        command -v "$tool" >/dev/null && continue
        echo "SKIPPED: $check, as $tool is not installed"
        [ "${CI:-}" != true ]
        exit
    done
}

make_here() {
    ${MAKE:-make} -s --no-print-directory BUILD="$build" "$@"
}

# expect_default NAME AESTOOL...: that back end is chosen, and every one on offer works.
expect_default() {
    name=$1
    shift
    "$@" info | grep -x "default: $name"
    "$@" selftest >/dev/null
}

# expect_refusal NAME WORDS AESTOOL...: asking for that back end is an error that has the words.
expect_refusal() {
    name=$1 words=$2 status=0
    shift 2
    message=$("$@" selftest --backend "$name" 2>&1) || status=$?
    [ "$status" = 2 ]
    echo "$message" | grep "$words"
}

check_sanitizers() {
    make_here CPPFLAGS=-DNO_UNROLL \
        CFLAGS='-O1 -Werror -fsanitize=address,undefined -fno-sanitize-recover=all' \
        "$build/run_tests" "$build/aestool"
    "$build/run_tests" "$vectors" 1500
    "$build/aestool" selftest >/dev/null
    for mode in cbc gcm gcm-siv; do
        "$build/aestool" bench --mode $mode --streams 3 --threads 2 --seconds 0.01 >/dev/null
    done
}

check_clang() {
    need clang
    make_here CC=clang CFLAGS='-O2 -Werror' all probe "$build/run_tests"
    "$build/run_tests" "$vectors" 1000
}

check_arm() {
    need aarch64-linux-gnu-gcc qemu-aarch64-static
    make_here CC=aarch64-linux-gnu-gcc AR=aarch64-linux-gnu-ar CFLAGS='-O2 -Werror' \
        LDFLAGS=-static "$build/run_tests" "$build/aestool"
    aarch64-linux-gnu-objdump -d --no-show-raw-insn "$build/objects/src/backends/aarch64/armv8.o" |
        awk -f tests/arm_loops.awk
    AESLAB_CROSS_BUILD=1 qemu-aarch64-static "$build/run_tests" "$vectors" 1000 table armv8
    expect_default armv8 qemu-aarch64-static "$build/aestool"
    expect_refusal aesni x86-64 qemu-aarch64-static "$build/aestool"
    qemu-aarch64-static "$build/aestool" bench --mode ctr --seconds 0.01 | grep -q '^armv8,ctr,'

    # Every core that qemu models has the extension, so a Raspberry Pi 4 is made by hiding it.
    aarch64-linux-gnu-gcc -static tests/programs/no_crypto.c -Wl,--wrap=getauxval \
        "$build/objects/cli/main.o" "$build/shared.a" "$build/libaeslab.a" \
        -pthread -o "$build/aestool-no-crypto"
    expect_default table qemu-aarch64-static "$build/aestool-no-crypto"
    expect_refusal armv8 'Raspberry Pi 4' qemu-aarch64-static "$build/aestool-no-crypto"
}

check_old_x86() {
    if [ "$(uname -m)" != x86_64 ]; then
        echo "not run: this is not an x86-64 machine"
        return
    fi
    need qemu-x86_64-static
    tool=$native/aestool
    expect_default table qemu-x86_64-static -cpu qemu64 "$tool"
    expect_refusal aesni 'lacks AES-NI' qemu-x86_64-static -cpu Nehalem "$tool"
    expect_default aesni qemu-x86_64-static -cpu Westmere "$tool"
    expect_refusal vaes256 'lacks VAES' qemu-x86_64-static -cpu Westmere "$tool"
    expect_default aesni qemu-x86_64-static -cpu Westmere,-pclmulqdq "$tool"
    # The CPU has AVX and VAES here, but nothing saves their registers.
    expect_default aesni qemu-x86_64-static -cpu max,-xsave "$tool"
    qemu-x86_64-static -cpu Westmere "$native/run_tests" "$vectors" 300 aesni
}

check_install() {
    need pkg-config
    mkdir -p "$build"
    prefix=$(mktemp -d)
    trap 'rm -r "$prefix"' EXIT
    ${MAKE:-make} -s --no-print-directory BUILD="$native" PREFIX="$prefix" install
    flags=$(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs aeslab)
    # The example in the manual is the test program.
    sed -n '/^```c$/,/^```$/p' ../docs/c-library.md | grep -v '^```' >"$build/example.c"
    for linking in -static "-Wl,-rpath,$prefix/lib"; do
        # shellcheck disable=SC2086
        cc -std=c11 -Wall -Wextra -Werror "$build/example.c" $flags "$linking" -o "$build/example"
        "$build/example" | grep -x 'attack at dawn'
    done
    "$prefix/bin/aestool" selftest >/dev/null
    if nm -D --defined-only "$prefix/lib/libaeslab.so" | awk '{print $3}' | while read -r name; do
        grep -q "[ *]$name(" include/aeslab.h || echo "$name is exported but not in the header"
    done | grep .; then
        exit 1
    fi
}

echo "== $check"
"check_$check"
