# The client that the demo and the end-to-end tests run inside the cluster. hack/build-images supplies "binaries".
FROM scratch AS zkprobe
COPY --from=binaries /zkprobe /zkprobe
USER 65532:65532
ENTRYPOINT ["/zkprobe"]
