# Sourced by the action's scripts.
set -euo pipefail

work="$RUNNER_TEMP/belay"
report="$work/report"

# annotate LEVEL TEXT escapes the text, so that it cannot start a command of its own.
annotate() {
  local text=${2//%/%25}
  text=${text//$'\r'/%0D}
  echo "::$1 title=belay::${text//$'\n'/%0A}"
}

fail() {
  annotate error "$1"
  exit 1
}

# use_token gives git the token by way of the environment, which agents do not inherit.
# The empty value drops a header that actions/checkout may have stored.
use_token() {
  [[ -n ${GH_TOKEN:-} ]] || return 0
  local key="http.$GITHUB_SERVER_URL/.extraheader" n=${GIT_CONFIG_COUNT:-0} basic
  basic=$(printf 'x-access-token:%s' "$GH_TOKEN" | base64 | tr -d '\n')
  echo "::add-mask::$basic"
  export "GIT_CONFIG_KEY_$n=$key" "GIT_CONFIG_VALUE_$n="
  export "GIT_CONFIG_KEY_$((n + 1))=$key" "GIT_CONFIG_VALUE_$((n + 1))=AUTHORIZATION: basic $basic"
  export GIT_CONFIG_COUNT=$((n + 2))
}
