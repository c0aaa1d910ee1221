name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yml

  release:
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: denoland/setup-deno@v2
        with:
          deno-version: 2.9.6
      - name: Check that the tag names the version in deno.json
        run: test "$GITHUB_REF_NAME" = "v$(jq -r .version deno.json)"
      - run: deno install --frozen
      - name: Build
        run: |
          for arch in x64 arm64; do
            deno task compile --target "linux-$arch" --launcher sh
            deno task compile --target "macos-$arch" --launcher sh
            deno task compile --target "windows-$arch" --launcher zip
            deno task compile --target "windows-$arch" --launcher native
          done
          deno task pack
      - name: Write the checksums
        working-directory: dist
        run: sha256sum toolcrib-* > SHA256SUMS
      - name: Use the build for this machine
        run: dist/toolcrib-linux-x64 call word_count path=README.md
      - name: Make a draft of the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes dist/*
