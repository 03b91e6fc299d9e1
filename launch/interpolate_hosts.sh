#!/usr/bin/env bash
# Shares one film among machines that ssh reaches, where there is no scheduler. Each needs `vfi` on
# its PATH and this folder under the same name. After any interruption, run the same line again.
#
#   launch/interpolate_hosts.sh node1,node2,node3 film.mkv film60.mkv --fps=60
#
# PORT sets the coordinator's port on the first host.
set -euo pipefail

IFS=, read -ra hosts <<<"${1:?usage: interpolate_hosts.sh HOST,HOST,... IN OUT [flags]}"
shift

pids=()
trap 'kill "${pids[@]}" 2>/dev/null || true' TERM INT

for index in "${!hosts[@]}"; do
  # ssh hands its words to a shell, so each is quoted.
  words=$(printf '%q ' vfi interpolate --coordinator="${hosts[0]#*@}:${PORT:-29500}" \
    --process_count="${#hosts[@]}" --process_index="$index" "$@")
  # With a terminal, the remote process ends when its connection does.
  ssh -tt "${hosts[index]}" "cd $(printf %q "$PWD") && exec $words" </dev/null &
  pids+=($!)
done

status=0
for pid in "${pids[@]}"; do
  wait "$pid" || status=$?
done
exit "$status"
