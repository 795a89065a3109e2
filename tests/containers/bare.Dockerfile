# A new user's machine: what the README asks for, and nothing else.
ARG BASE_IMAGE
FROM ${BASE_IMAGE}
ARG APT_MIRROR
COPY docker/install-packages /usr/local/sbin/
RUN install-packages gcc libc6-dev make python3-venv ca-certificates && useradd -m guest
USER guest
