---
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/ci.yml

  release:
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          # The standard library is linked in, so a release takes its newest fixes.
          go-version: stable
          cache: false
      - uses: mamba-org/setup-micromamba@v2
      - name: Check that the tag is the version in galaxy.yml
        run: 'grep -Fx "version: ${GITHUB_REF_NAME#v}" galaxy.yml'
      - run: make release REPOSITORY="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - name: Publish the tarballs as a GitHub release
        run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
      - name: Publish the Linux tarball to Ansible Galaxy, if the repository has a key
        run: |
          if [ -n "$ANSIBLE_GALAXY_SERVER_GALAXY_TOKEN" ]; then
            .tools/ansible-newest/bin/ansible-galaxy collection publish "dist/virtgo-kubevirt-${GITHUB_REF_NAME#v}.tar.gz"
          fi
        env:
          ANSIBLE_GALAXY_SERVER_LIST: galaxy
          ANSIBLE_GALAXY_SERVER_GALAXY_URL: https://galaxy.ansible.com/
          ANSIBLE_GALAXY_SERVER_GALAXY_TOKEN: ${{ secrets.GALAXY_API_KEY }}
