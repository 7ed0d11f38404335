set -euo pipefail
out=$RUNNER_TEMP/mcppol
mkdir -p "$out"
flags=(--trust-config="$TRUSTED")
if [ -n "$POLICY" ]; then flags+=(--policy "$POLICY"); fi

if [ "$UPDATE" = true ]; then
  # One server that is down does not keep the others' updates back.
  mcppol approve "${flags[@]}" --output markdown="$out/review.md" || [ -s "$out/review.md" ]
  if ! git diff --quiet -- mcppol.lock.json; then cp mcppol.lock.json "$out/"; fi
  exit
fi

if [ -n "$BASE" ]; then
  # Exit status 1 means that the lock differs, which is for its code owners to judge.
  mcppol diff --base HEAD^ --output markdown="$out/review.md" --output html="$out/review.html" || [ $? = 1 ]
  cat "$out/review.md" >>"$GITHUB_STEP_SUMMARY"
fi
status=0
mcppol eval "${flags[@]}" --output sarif="$out/eval.sarif" --output markdown="$out/eval.md" || status=$?
if [ -f "$out/eval.md" ]; then cat "$out/eval.md" >>"$GITHUB_STEP_SUMMARY"; fi
exit "$status"
