#!/bin/sh
# Prints the version of the tree that it is run at the top of.
#
# It is a semantic version, since deb, rpm and npm must all take it and sort it. A commit
# between releases gets the form of Go's pseudo-versions, which sorts between them.
set -eu

if [ -f deploy/release/VERSION ]; then # only a source archive has it
	exec cat deploy/release/VERSION
fi
# Without the first test, a copy inside another repository would take that one's version.
if [ ! -e .git ] || ! commit=$(TZ=UTC0 git log -1 --no-show-signature --abbrev=12 --date=format-local:%Y%m%d%H%M%S --format=%cd-%h); then
	echo "version: this is no git checkout and no source archive, so name the version: make VERSION=1.2.3" >&2
	echo 0.0.0-unknown
	exit
fi
[ -z "$(git status --porcelain)" ] || commit=$commit.dirty

tag=$(git -c versionsort.suffix=- tag --merged HEAD --sort=-version:refname |
	grep -E '^v(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){2}(-[0-9A-Za-z.-]+)?$' | head -n 1)
last=${tag#v}
if [ -z "$tag" ]; then
	echo "0.0.0-$commit"
elif [ "$commit" = "${commit%.dirty}" ] && [ "$(git rev-parse "$tag^{commit}")" = "$(git rev-parse HEAD)" ]; then
	echo "$last"
elif [ "$last" != "${last%-*}" ]; then
	echo "$last.0.$commit"
else
	echo "${last%.*}.$((${last##*.} + 1))-0.$commit"
fi
