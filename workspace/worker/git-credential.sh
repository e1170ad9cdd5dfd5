# Git's credential helper. It gives each token in the environment to the one host that it is for.
[ "$1" = get ] || exit 0
while IFS='=' read -r key value; do
	case $key in
	protocol) protocol=$value ;;
	host) host=$value ;;
	esac
done

# offer TOKEN HOST USERNAME. A HOST without a scheme means https.
offer() {
	case $2 in
	*://*) origin=${2%/} ;;
	*) origin=https://${2%/} ;;
	esac
	if [ -n "$1" ] && [ "$origin" = "$protocol://$host" ]; then
		printf 'username=%s\npassword=%s\n' "$3" "$1"
		exit 0
	fi
}
offer "$GIT_TOKEN" "$GIT_HOST" "${GIT_USERNAME:-git}"
offer "${GH_TOKEN:-$GITHUB_TOKEN}" "${GH_HOST:-github.com}" x-access-token
offer "$GITLAB_TOKEN" "${GITLAB_HOST:-gitlab.com}" oauth2
