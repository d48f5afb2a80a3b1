# From the repository's root: docker build -f docker/Dockerfile --target cpu -t gpusim .
FROM python:3.11-slim AS base
# Caches go where any user can write, as `docker run --user` may name another.
ENV PIP_NO_CACHE_DIR=1 HOME=/tmp
RUN useradd --uid 1000 gpusim && install -d -o gpusim /data
COPY pyproject.toml README.md LICENSE /source/
COPY gpusim /source/gpusim
COPY kernels /source/kernels
WORKDIR /data
ENTRYPOINT ["gpusim"]
CMD ["--help"]

# The CUDA toolkit comes as wheels, and the driver from the host, with --gpus all.
FROM base AS cuda
ARG CUDA=cuda13
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
RUN HOME=/root pip install "/source[dask,formats,${CUDA}]"
USER 1000

FROM base AS cpu
RUN HOME=/root pip install "/source[dask,formats]"
USER 1000
