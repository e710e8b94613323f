# Build from the top of the repository:
#   docker build -f deploy/Dockerfile -t ogive .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /image/ogive ./cmd/ogive && mkdir /image/data /image/tmp

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /image/ /
USER 65532:65532
EXPOSE 4222 8420
ENTRYPOINT ["/ogive"]
# These addresses face the network, so ogive asks for NATS_TOKEN and OGIVE_HTTP_TOKEN.
CMD ["serve", "--data", "/data", "--listen", "0.0.0.0:4222", "--http", "0.0.0.0:8420"]
