# aeslab with the outside tools and libraries that it drives, for amd64 and arm64. `make image` builds it.
ARG BASE_IMAGE=debian:bookworm-slim

FROM ${BASE_IMAGE} AS toolchain
ARG APT_MIRROR
COPY docker/install-packages /usr/local/sbin/
RUN install-packages gcc libc6-dev make python3-venv ca-certificates

# Apart from the sources, so that changing them installs nothing again.
FROM toolchain AS dependencies
ARG PIP_INDEX_URL
COPY docker/install-requirements /usr/local/sbin/
COPY requirements/*.txt build/docker/ca.cr[t] /requirements/
RUN python3 -m venv /opt/aeslab && install-requirements /opt/aeslab/bin/python report cluster

FROM dependencies AS build
COPY . /source
COPY LICENSE build/docker/COMMI[T] /source/
RUN /opt/aeslab/bin/pip wheel --no-index --no-deps --no-build-isolation --wheel-dir /wheel /source \
 && /opt/aeslab/bin/pip install --no-index --no-deps --root /install /wheel/*.whl

FROM ${BASE_IMAGE} AS runtime
ARG APT_MIRROR
COPY docker/install-packages /usr/local/sbin/
RUN install-packages python3 openssl dieharder powerstat \
    libgcrypt20 libnettle8 libmbedcrypto7 libwolfssl35 libsodium23 \
    $([ "$(dpkg --print-architecture)" != amd64 ] || echo libipsec-mb1) \
 && rm -rf /etc/apt /var/lib/apt /var/cache/* /var/log/* /usr/share/man /usr/local/sbin/*

# Copied onto nothing, so that no layer and no history holds a mirror, proxy or certificate of
# the machine that built it.
FROM scratch
ENV PATH=/opt/aeslab/bin:/usr/sbin:/usr/bin:/sbin:/bin HOME=/tmp LANG=C.UTF-8
WORKDIR /reports
CMD ["aeslab", "--help"]
COPY --from=runtime / /
COPY --from=dependencies /opt/aeslab /opt/aeslab
COPY --from=build /install/ /
