#!/usr/bin/env bash
# Starts another context proxy the way that a replay starts sakur4d, with every upstream on the local server:
#
#   WINDOW=32768 bench/rival.sh cliff|ctxkeeper|headroom [its own flags] --bind ADDR --upstream URL --db FILE
#
# The program must be on PATH. When it is stopped, its peak memory is appended to $PEAK, if that is set.
set -euo pipefail
rival=$1 flags=("${@:2:$#-7}") bind=${*: -5:1} upstream=${*: -3:1} window=${WINDOW:-32768}
listen=(--host "${bind%:*}" --port "${bind##*:}")
HOME=$(dirname "${*: -1}")
cd "$HOME"

case $rival in
cliff) # It takes four characters for a token, and code has about three.
	set -- cliff serve "${listen[@]}" --openai-upstream "$upstream" --anthropic-upstream "$upstream" --threshold $((window * 11 / 16)) ;;
ctxkeeper)
	set -- ctxkeeper "${listen[@]}" --upstream "$upstream" --recipe agent --budget "$window" --inplace-fit ;;
headroom)
	export HEADROOM_OFFLINE=1 HEADROOM_MODEL_LIMITS="{\"openai\": {\"context_limits\": {\"tiny\": $window}}}"
	set -- headroom proxy "${listen[@]}" --no-telemetry --no-subscription-tracking --no-rate-limit --no-cache
	for api in openai anthropic gemini cloudcode vertex bedrock; do
		set -- "$@" "--$api-api-url" "$upstream"
	done ;;
*)
	echo "unknown rival $rival: use cliff, ctxkeeper or headroom" >&2
	exit 2 ;;
esac

"$@" "${flags[@]}" &
trap 'echo "$rival $(grep VmHWM /proc/$!/status)" >>"${PEAK:-/dev/null}"; kill $!' TERM
wait
