# The site and its workers. From the repository's root:
#   docker build --file docker/server.Dockerfile --tag snellen-server .
ARG BASE=debian:bookworm-slim
FROM ${BASE}

RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates python3 python3-venv \
        fonts-wqy-microhei \
    && rm -rf /var/lib/apt/lists/*
RUN python3 -m venv /opt/venv
ENV PATH=/opt/venv/bin:/usr/local/bin:/usr/bin:/bin

# Dependencies first, so that a change to the source does not install them again.
WORKDIR /opt/snellen
COPY pyproject.toml requirements.txt ./
RUN pip install --no-cache-dir --constraint requirements.txt uv \
    && uv pip install --no-cache --compile-bytecode --python /opt/venv \
        --constraints requirements.txt --requirements pyproject.toml --extra services \
    && pip uninstall --yes uv
COPY . .
RUN pip install --no-cache-dir --no-deps . \
    && /usr/sbin/useradd --uid 10001 --user-group --create-home snellen \
    && install -d -o snellen -g snellen -m 0700 /srv/snellen

USER 10001:10001
# The engine cannot mount this image's Python into a run, so bundles need a runtime image.
ENV SNELLEN_HOME=/srv/snellen SNELLEN_RUNTIME_IMAGE=snellen-runtime
EXPOSE 8000
ENTRYPOINT ["snellen"]
CMD ["serve", "--host=0.0.0.0", "--web-only"]
