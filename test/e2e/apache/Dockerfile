# Apache ZooKeeper, out of this machine's files. assemble makes apache-root, and hack/build-images supplies "binaries".
FROM scratch AS apache
COPY --from=binaries /apache-root /
COPY --from=binaries /apache /apache
ENTRYPOINT ["/apache"]
