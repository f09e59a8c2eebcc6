# From the root of a checkout:
#
#     docker build -f deploy/Dockerfile -t troupe .

# The compiler runs natively, whatever platform the image is for.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /out/troupe ./cmd/server && mkdir /out/state

FROM scratch
# Kafka jobs check brokers against these.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/troupe /usr/local/bin/troupe
# A new volume takes this folder's owner.
COPY --from=build --chown=65532:65532 /out/state /var/lib/troupe
USER 65532:65532
WORKDIR /var/lib/troupe
VOLUME /var/lib/troupe
# A published port reaches no loopback address, and the server refuses these until the superuser has a password.
ENV TROUPE_DATA=/var/lib/troupe/data TROUPE_PG=:5433 TROUPE_HTTP=:8030
EXPOSE 5433 8030
ENTRYPOINT ["/usr/local/bin/troupe"]
