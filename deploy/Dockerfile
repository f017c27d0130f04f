# From the top of the repository: docker build -f deploy/Dockerfile -t agentgate .
FROM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /out/agentgate ./cmd/agentgate \
    && mkdir /out/data

# The service needs no git and no shell, only certificates.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/agentgate /agentgate
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
WORKDIR /data
VOLUME /data
ENV AGENTGATE_ADDR=0.0.0.0:8080
EXPOSE 8080
ENTRYPOINT ["/agentgate"]
CMD ["serve"]
