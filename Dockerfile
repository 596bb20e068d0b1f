# docker build -t goosy-mcp .                                  the thin client, for CI
# docker build -t goosy-mcp:standalone --target standalone .   the client with its own platform
# docker build -t goosy-platform --target platform .           a team's platform
#
# The last serves by default. For a worker: docker run --env-file FILE --stop-timeout 20 goosy-platform worker

FROM rust:1.95-bookworm AS source
WORKDIR /src
COPY . .

FROM source AS build-thin
RUN cargo build --release --locked --package goosy-mcp --no-default-features

FROM source AS build-standalone
RUN cargo build --release --locked --package goosy-mcp

FROM source AS build-platform
RUN cargo build --release --locked --package goosy-platform

FROM debian:bookworm-slim AS runtime
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home goosy

FROM runtime AS client
# A mounted checkout has another owner, and git would refuse it. A scan lets git run nothing that a
# repository configures.
RUN apt-get update \
    && apt-get install -y --no-install-recommends git \
    && rm -rf /var/lib/apt/lists/* \
    && git config --system safe.directory '*'
# Under /tmp, so that `docker run --user` works with any id.
ENV GOOSY_DATA_DIR=/tmp/goosy GOOSY_CONFIG=/tmp/goosy/config.json GOOSY_CREDENTIAL_STORE=file
USER 10001:10001
WORKDIR /workspace
ENTRYPOINT ["goosy-mcp"]

FROM runtime AS platform
COPY --from=build-platform /src/target/release/goosy-platform /usr/local/bin/
RUN install -d -o goosy -g goosy -m 700 /var/lib/goosy
# With GOOSY_DATABASE_URL, this holds only a local copy of advisories.
ENV GOOSY_DATA_DIR=/var/lib/goosy
VOLUME /var/lib/goosy
USER 10001:10001
# The API, and the usual port of GOOSY_METRICS_LISTEN.
EXPOSE 8780 9780
ENTRYPOINT ["goosy-platform"]
CMD ["serve", "--listen", "0.0.0.0:8780"]

FROM client AS standalone
COPY --from=build-standalone /src/target/release/goosy-mcp /usr/local/bin/

# The last stage is the default target.
FROM client AS thin
COPY --from=build-thin /src/target/release/goosy-mcp /usr/local/bin/
