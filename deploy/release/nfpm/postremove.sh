#!/bin/sh
# Even a purge keeps the data, the API keys and the account, which owns the data.
set -e
[ -z "${DPKG_ROOT-}" ] || exit 0 # this machine's services are not that root's

case $1 in
remove | 0)
	systemctl daemon-reload 2>/dev/null || true # there may be no systemd
	[ ! -d /var/lib/hearth ] || echo "hearth: the sessions and users' files are still in /var/lib/hearth"
	;;
esac
