# A Dask cluster on one machine: docker compose -f docker/compose.yaml up --scale worker=4
name: gpusim

x-image: &image
  build: {context: .., dockerfile: docker/Dockerfile, target: cpu}
  entrypoint: [dask]
  init: true

services:
  scheduler:
    <<: *image
    command: [scheduler, --port, "8786", --no-dashboard]
    # Whoever reaches a scheduler can run any code on its workers.
    ports: ["127.0.0.1:8786:8786"]

  worker:
    <<: *image
    command: [worker, "tcp://scheduler:8786", --no-dashboard]
    depends_on: [scheduler]

  gpu-worker:
    <<: *image
    build: {context: .., dockerfile: docker/Dockerfile, target: cuda}
    command: [worker, "tcp://scheduler:8786", --no-dashboard, --nthreads, "3"]
    depends_on: [scheduler]
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]
