FROM debian:bookworm-slim AS build
WORKDIR /tumble
COPY scripts/install-packages scripts/
COPY scripts/packages/build.txt scripts/packages/
RUN scripts/install-packages build
COPY . .
RUN scripts/build && cmake --install build --prefix /staged --strip

FROM debian:bookworm-slim
RUN apt-get update \
 && apt-get install --yes --no-install-recommends libgrpc++1.51 libhwy1 libprometheus-cpp-pull1.0 libprotobuf32 \
      libqhull-r8.0 libspdlog1.10 libsqlite3-0 libssl3 libtinygltf2d libzstd1 \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --no-create-home --shell /usr/sbin/nologin tumble \
 && install --directory --owner tumble /data
COPY --from=build /staged /usr/local
USER 10001
EXPOSE 50051
VOLUME /data
ENV TUMBLE_SERVER_LISTEN=0.0.0.0:50051 TUMBLE_SERVER_DATA_DIR=/data
CMD ["tumble-server"]
