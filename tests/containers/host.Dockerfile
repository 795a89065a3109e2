# A host to reach over ssh: a compiler and what experiments need, but no plotting library.
ARG TOOLCHAIN
FROM ${TOOLCHAIN}
ARG APT_MIRROR
ARG PIP_INDEX_URL
RUN install-packages openssh-server python3-pip openssl && mkdir /run/sshd && useradd -m -p '*' ada
# Installed beforehand, since the test's network reaches nothing.
COPY docker/install-requirements /usr/local/sbin/
COPY requirements/host.txt build/docker/ca.cr[t] /requirements/
RUN PIP_BREAK_SYSTEM_PACKAGES=1 install-requirements python3 host
CMD ["/usr/sbin/sshd", "-D", "-e", "-o", "AuthorizedKeysFile=/etc/ssh/test_key"]
