#!/bin/sh
# Makes warehouse.tar.gz with a released skep: make.sh PATH-OF-SKEP. It needs strace.
# The one that is committed was made by c02b2ad, whose catalog has format 1.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
# A journal holds absolute paths. The test puts a folder with a name as long in their place.
top=/tmp/skep-released-XXXXXX
mkdir $top
trap 'rm -r $top' EXIT
set -- "$1" -S --hiveconf hive.metastore.warehouse.dir=$top/warehouse -d top=$top
"$@" -f "$here/objects.hql"
# It dies when the old file has left the table, and the new one has not arrived.
strace -f -o /dev/null -e inject=rename:signal=KILL:when=5 \
    "$@" -e "INSERT OVERWRITE TABLE interrupted VALUES ('new')" || true
test -z "$(ls $top/warehouse/interrupted)"
tar -C $top --owner=0 --group=0 --numeric-owner -czf "$here/warehouse.tar.gz" .
