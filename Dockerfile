FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /out

FROM debian:bookworm-slim
# The roots that an https:// upstream, a rediss:// Redis and callbacks are checked against.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home flowshift
COPY --from=build /out/bin/flowshift /usr/local/bin/flowshift
USER 10001
WORKDIR /home/flowshift
# The loopback defaults cannot be reached from outside a container.
ENV FLOWSHIFT_LISTEN=0.0.0.0:8080 FLOWSHIFT_ADMIN=0.0.0.0:9090
EXPOSE 8080 9090
ENTRYPOINT ["flowshift"]
CMD ["serve"]
