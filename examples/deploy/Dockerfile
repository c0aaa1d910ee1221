# From the root of the checkout:
#
#   docker build -f examples/deploy/Dockerfile -t toolcrib .
#
# bubblewrap works in the container only with the `security_opt` of compose.yaml.

FROM denoland/deno:bin-2.9.6 AS deno

FROM debian:trixie-slim AS build
COPY --from=deno /deno /usr/local/bin/deno
WORKDIR /src
COPY deno.json deno.lock cli.ts mod.ts ./
COPY policies policies
COPY runtime runtime
COPY tools tools
RUN deno task compile --launcher sh --output /usr/local/bin/toolcrib

FROM debian:trixie-slim
# Add here the programs that your tools and commands run. curl is for the health check.
RUN apt-get update \
  && apt-get install -y --no-install-recommends bubblewrap ca-certificates curl git tini \
  && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --home-dir /data/home --no-create-home toolcrib \
  && install -d -o toolcrib -g toolcrib -m 700 /data /data/home /data/workspace
COPY --from=build /usr/local/bin/toolcrib /usr/local/bin/toolcrib

USER 10001:10001
ENV TOOLCRIB_HOME=/data/home TOOLCRIB_POLICY=/etc/toolcrib/policy.yaml
# All replicas share this volume. It holds the workspace, the undo journal, the audit log and the unpacked program.
VOLUME /data
WORKDIR /data/workspace
EXPOSE 8080
HEALTHCHECK --interval=10s --start-period=60s CMD ["curl", "--fail", "--silent", "http://127.0.0.1:8080/readyz"]
# tini reaps the processes that a command leaves behind.
ENTRYPOINT ["tini", "--", "toolcrib"]
CMD ["mcp", "--http", "0.0.0.0:8080"]
