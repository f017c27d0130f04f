name: Release
on:
  workflow_dispatch:
    inputs:
      version:
        description: The new tag, such as v1.2.3
        required: true
permissions:
  contents: read
jobs:
  test:
    uses: ./.github/workflows/test.yml
  release:
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write
    env:
      VERSION: ${{ inputs.version }}
    steps:
      - name: Check the version
        run: |
          [[ $VERSION =~ ^v[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.]+)?$ ]] || { echo "Give a version such as v1.2.3."; exit 1; }
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache: false
      - name: Build the archives
        run: deploy/release.sh "$VERSION"
      - name: Tag and publish the release
        env:
          GH_TOKEN: ${{ github.token }}
          VISIBILITY: ${{ github.event.repository.visibility }}
        run: deploy/publish.sh "$VERSION" "$VISIBILITY"
