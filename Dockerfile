FROM debian:bookworm-slim AS build
WORKDIR /tumble
COPY scripts/install-packages scripts/
COPY scripts/packages/build.txt scripts/packages/deb.txt scripts/packages/
RUN scripts/install-packages build deb
COPY . .
RUN scripts/build-deb

# The package knows its run-time libraries. The certificates are for an object store that uses HTTPS.
FROM debian:bookworm-slim
COPY --from=build /tumble/build/tumble_*.deb /tmp/
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends ca-certificates /tmp/tumble_*.deb \
 && rm -rf /tmp/tumble_*.deb /var/lib/apt/lists/* /var/cache/apt/* \
 && groupadd --gid 10001 tumble \
 && useradd --uid 10001 --gid tumble --no-create-home --shell /usr/sbin/nologin tumble \
 && install --directory --mode 0700 --owner tumble --group tumble /data
USER 10001:10001
EXPOSE 50051
VOLUME /data
ENV TUMBLE_SERVER_LISTEN=0.0.0.0:50051 TUMBLE_SERVER_HEALTH_LISTEN=127.0.0.1:50052 TUMBLE_SERVER_DATA_DIR=/data
# That port never has TLS, so the check drops any variables that are meant for a client.
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s \
  CMD env -i /usr/bin/tumble health --server "$TUMBLE_SERVER_HEALTH_LISTEN" || exit 1
CMD ["tumble-server"]
