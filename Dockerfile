# The one binary. `operator install --image` runs it as the operator; without arguments it serves MCP on
# standard input and output, as the ServiceAccount of its Pod.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package lockgate && mkdir /state

FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /source/target/release/lockgate /usr/local/bin/lockgate
COPY --from=build --chown=65532:65532 /state /state
ENV LOCKGATE_HOME=/state
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/lockgate"]
CMD ["mcp", "--toolsets", "replica"]
