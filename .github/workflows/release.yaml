name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: write
  packages: write
jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      REGISTRY: ${{ vars.REGISTRY }}
      GH_TOKEN: ${{ github.token }}
      GOFLAGS: -trimpath
    steps:
    - uses: actions/checkout@v4
    - uses: actions/setup-go@v5
      with: {go-version-file: go.mod, cache: false}
    - uses: mamba-org/setup-micromamba@v2
      with: {init-shell: none}
    - name: Name the release
      run: echo "VERSION=${GITHUB_REF_NAME#v}" >>"$GITHUB_ENV"
    - run: make release PLATFORMS="linux/amd64 linux/arm64 darwin/arm64"
    - name: Push the images and the chart
      run: |
        docker login "${REGISTRY%%/*}" --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
        for name in zkoperator zkpeer; do
          image=$REGISTRY/$name:$VERSION
          for arch in amd64 arm64; do
            docker load --input "dist/$name-image-$VERSION-$arch.tar.gz"
            docker tag "$image" "$image-$arch"
            docker push "$image-$arch"
          done
          docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
        done
        bin/helm push "dist/zkensemble-operator-$VERSION.tgz" "oci://$REGISTRY/charts"
    - run: gh release create "$GITHUB_REF_NAME" --generate-notes dist/*
