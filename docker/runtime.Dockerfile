# What code bundles run in. From the repository's root:
#   docker build --file docker/runtime.Dockerfile --tag snellen-runtime .
ARG BASE=debian:bookworm-slim
FROM ${BASE}

RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates python3 python3-venv \
    && rm -rf /var/lib/apt/lists/*
RUN python3 -m venv /opt/venv
ENV PATH=/opt/venv/bin:/usr/local/bin:/usr/bin:/bin

# cuda: the `runtime` extra. torch's wheels hold the CUDA libraries, and run on a CPU too.
# cpu:  the same without those libraries.
# none: no extra, which leaves NumPy, SciPy, OpenCV and Pillow.
ARG TORCH=cuda
COPY pyproject.toml requirements.txt /opt/snellen/
# Compiled now, since a run's root is read-only and would compile torch at every start.
RUN cd /opt/snellen \
    && case "$TORCH" in \
        cuda) set -- --extra runtime ;; \
        cpu) set -- --extra runtime --torch-backend cpu ;; \
        none) set -- ;; \
        *) echo "Set TORCH to cuda, cpu or none." >&2; exit 1 ;; \
    esac \
    && pip install --no-cache-dir --constraint requirements.txt uv \
    && uv pip install --no-cache --compile-bytecode --python /opt/venv \
        --constraints requirements.txt --requirements pyproject.toml "$@" \
    && pip uninstall --yes uv

ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 65534:65534
CMD ["python3", "--version"]
