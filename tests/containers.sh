#!/bin/sh
# Builds both images with buildah, in a store that is then removed, and runs the tests in containers.py.
# It needs root, and Debian's buildah and mmdebstrap. Usage: containers.sh PYTHON
set -eu
base=python:3.12-slim-bookworm
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM

# The real base is used if `buildah pull` has fetched it.
if pulled=$(buildah inspect --type image --format '{{.FromImageID}}' "$base" 2>/dev/null); then
    buildah push --quiet "$pulled" "docker-archive:$work/base.tar:$base"
fi

export CONTAINERS_STORAGE_CONF="$work/storage.conf" BUILDAH_ISOLATION=chroot
cat >"$CONTAINERS_STORAGE_CONF" <<END
[storage]
driver = "overlay"
graphroot = "$work/store"
runroot = "$work/run"
options.overlay.skip_mount_home = "true"
END

if [ -n "$pulled" ]; then
    buildah pull --quiet "docker-archive:$work/base.tar"
else
    echo "buildah does not have $base. Debian 12 with its Python 3.11 stands in for it."
    trusted=/etc/ssl/certs/ca-certificates.crt # so that pip gets through a proxy as it does on this machine
    mmdebstrap --quiet --variant=minbase --include=ca-certificates,netbase,tzdata,python3-venv \
        --customize-hook="upload $trusted $trusted" bookworm "$work/base.tar"
    stand_in=$(buildah from scratch)
    buildah add --quiet "$stand_in" "$work/base.tar" /
    buildah config --env PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin --env LANG=C.UTF-8 "$stand_in"
    buildah commit --quiet --rm "$stand_in" "$base"
fi

for image in cpu cuda; do
    buildah build --layers --pull-never --file "docker/$image.Dockerfile" --tag "stdsnake:$image" .
done
"$1" -m pytest tests/containers.py
