# Both images: --target zkoperator and --target zkpeer. Each is one static program, with no shell.
# `make images` compiles outside and replaces the "binaries" stage, so that it needs no registry.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /out/ ./cmd/zkoperator ./cmd/zkpeer

FROM scratch AS binaries
COPY --from=build /out/ /

FROM scratch AS zkoperator
COPY --from=binaries /zkoperator /zkoperator
USER 65532:65532
ENTRYPOINT ["/zkoperator"]

FROM scratch AS zkpeer
COPY --from=binaries /zkpeer /zkpeer
USER 65532:65532
ENTRYPOINT ["/zkpeer"]
