# One service for each experiment and one for the report, all on one run folder.
# `make experiments` sets the variables; docs/setup.md lists them.

x-confined: &confined
  image: ${AESLAB_IMAGE:-aeslab}
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-writer: &writer
  <<: *confined
  # Without AESLAB_USER a service starts as root, and at once becomes the owner of /reports.
  user: ${AESLAB_USER:-0:0}
  cap_add: [SETUID, SETGID]
  entrypoint: [python3, -m, aeslab.cli.service]
  environment:
    AESLAB_RUN: ${AESLAB_RUN:-runs/compose}
    AESLAB_USER: ${AESLAB_USER:-}
    AESLAB_OPTIONS: ${AESLAB_OPTIONS:-}
    AESLAB_PROFILE: ${AESLAB_PROFILE:-quick}
    AESLAB_LABEL: ${AESLAB_LABEL:-}
    AESLAB_HOST_NAME: ${AESLAB_HOST_NAME:-}
    AESLAB_IMAGE_ID: ${AESLAB_IMAGE_ID:-}
    AESLAB_LOCK_FOLDER: /reports
  volumes:
    - &reports ${AESLAB_REPORTS:-./reports}:/reports
    - &profiles ${AESLAB_PROFILE_FOLDER:-./docker/nothing}:/profile:ro
    - &assess ${AESLAB_ASSESS:-./docker/nothing}:/assess:ro
    - &hostname ${AESLAB_HOST_NAME_FILE:-/etc/hostname}:/host/hostname:ro

x-experiment: &experiment
  <<: *writer
  network_mode: none

x-metering: &metering
  <<: *experiment
  user: "0:0" # Only root can open RAPL's counters. It drops root once they are open.
  volumes:
    - *reports
    - *profiles
    - *assess
    - *hostname
    - ${AESLAB_POWERCAP:-./docker/nothing}:/host/sys/devices/virtual/powercap:ro

x-done: &done
  condition: service_completed_successfully

x-cluster: &cluster
  <<: *confined
  profiles: [cluster]
  networks: [cluster]
  user: "65534:65534"
  working_dir: /tmp

services:
  # The measuring services follow one another, and all others follow them, so that not even a
  # container's start-up falls into a timing. The first one writes the manifest and plan.
  packets: {<<: *metering, command: [packets]}
  speed: {<<: *experiment, command: [speed], depends_on: {packets: *done}}
  cycles: {<<: *experiment, command: [cycles], depends_on: {speed: *done}}
  filejob: {<<: *experiment, command: [filejob], depends_on: {cycles: *done}}
  energy: {<<: *metering, command: [energy], depends_on: {filejob: *done}}
  leakage: {<<: *experiment, command: [leakage], depends_on: {energy: *done}}

  trace: {<<: *experiment, command: [trace], depends_on: {leakage: *done}}
  identity: {<<: *experiment, command: [identity], depends_on: {leakage: *done}}
  structure: {<<: *experiment, command: [structure], depends_on: {leakage: *done}}
  avalanche: {<<: *experiment, command: [avalanche], depends_on: {leakage: *done}}
  distribution: {<<: *experiment, command: [distribution], depends_on: {leakage: *done}}
  dieharder: {<<: *experiment, command: [dieharder], depends_on: {leakage: *done}}
  nist: {<<: *experiment, command: [nist], depends_on: {leakage: *done}}
  margin: {<<: *experiment, command: [margin], depends_on: {leakage: *done}}

  # It first runs any task that no service took, and exits 1 if a task failed.
  report:
    <<: *experiment
    command: [report]
    depends_on:
      trace: *done
      identity: *done
      structure: *done
      avalanche: *done
      distribution: *done
      dieharder: *done
      nist: *done
      margin: *done

  scheduler:
    <<: *cluster
    command: [dask, scheduler, --no-dashboard]
  worker:
    <<: *cluster
    command: [dask, worker, "tcp://scheduler:8786", --nthreads, "1", --no-dashboard]
    deploy: {replicas: "${AESLAB_WORKERS:-2}"}
    depends_on: [scheduler]
  campaign:
    <<: *writer
    profiles: [cluster]
    networks: [cluster]
    command: [campaign]
    depends_on: [worker]

networks:
  cluster:
    internal: true
