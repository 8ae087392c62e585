#!/usr/bin/env bash
# dagflow runs this once, if the config names a command and no sandbox works. A self-hosted runner is left as it is.
set -euo pipefail
[ "${RUNNER_ENVIRONMENT:-}" = github-hosted ] || exit 0

if ! command -v bwrap >/dev/null; then
  sudo -n apt-get update -qq
  sudo -n apt-get install -qq --no-install-recommends bubblewrap
fi
# Ubuntu 24.04 and later withhold user namespaces. The machine is thrown away after this job.
sudo -n sysctl -q -e -w kernel.apparmor_restrict_unprivileged_userns=0
