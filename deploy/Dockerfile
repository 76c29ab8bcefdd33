# From the repository's root:  docker build --file deploy/Dockerfile --tag tradewind .
# One image serves every component. Add your providers and libraries in an image of your own, FROM this one.
ARG PYTHON_VERSION=3.11

FROM node:22-bookworm-slim AS node

FROM python:${PYTHON_VERSION}-slim-bookworm AS build
# The wheel's build compiles the web UI.
COPY --from=node /usr/local/bin/node /usr/local/bin/
COPY --from=node /usr/local/lib/node_modules /usr/local/lib/node_modules
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm
ARG EXTRAS=postgres,celery,kubernetes,s3,gcs,oidc,providers
COPY . /source
RUN python -m venv /opt/venv \
    && /opt/venv/bin/pip install --no-cache-dir --constraint /source/constraints.txt "/source[${EXTRAS}]"

FROM python:${PYTHON_VERSION}-slim-bookworm
# git and ssh fetch DAGs. tini passes signals on, and reaps what a task leaves behind.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git openssh-client tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 50000 --gid 0 --home-dir /opt/tradewind --no-create-home tradewind \
    && install --directory --owner 50000 --group 0 --mode 770 /opt/tradewind
COPY --from=build /opt/venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH \
    HOME=/opt/tradewind \
    TRADEWIND_HOME=/opt/tradewind \
    TRADEWIND__API__HOST=0.0.0.0
USER 50000
WORKDIR /opt/tradewind
EXPOSE 8080
ENTRYPOINT ["tini", "--"]
CMD ["tradewind", "standalone"]
