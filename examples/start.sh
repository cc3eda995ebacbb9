#!/usr/bin/env bash
# start.sh EXAMPLE FOLDER: copy an example, and give its project/ and suite/ a git history.
set -euo pipefail
example=$(dirname "$0")/${1:?name an example} folder=${2:?name a new folder}
[[ -d $example/config ]] || { echo "There is no example '$1'. See examples/README.md." >&2; exit 2; }
mkdir "$folder"
cp -R "$example/." "$folder"
cd "$folder"

commit() {
    git add --all
    git -c user.name=example -c user.email=example@example.invalid commit --quiet --message "$1"
}

for repository in project suite; do
    if [[ -d $repository ]]; then (cd $repository && git init --quiet -b main && commit "Start"); fi
done
if [[ -f history.sh ]]; then cd project && source ../history.sh; fi
