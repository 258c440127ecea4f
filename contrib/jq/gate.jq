# Fails when a function, with all that it calls, takes more than a share of the run.
#   jq -nr -f gate.jq --arg function parse --argjson share 0.25 run.json
# It fails only if the whole 95% range is over the limit, so that chance rarely fails a build.
# The status is 1 when it is over, and another that is not 0 when the run cannot be judged.
def percent: "\(. * 100 | round)%";
def stop($status): "gate: \(.)\n" | halt_error($status);

if ($share | type) != "number" or $share < 0 or $share >= 1 then
  "give the share as a fraction, such as --argjson share 0.25" | stop(2)
else input end
| if .format != "stackshot" then "this is not a saved run" | stop(2)
  elif .summary.ranked_samples == 0 then "the run has no samples" | stop(2)
  else [.functions[] | select(.function == $function)] | max_by(.low) end
| if . == null then "\($function) is in no sample; if it should be, check the name"
  else
    "\($function) takes \(.fraction | percent) (\(.low | percent) to \(.high | percent))" as $found
    | if .low > $share then "\($found), over the limit of \($share | percent)" | stop(1)
      elif .high > $share then "\($found); take more shots to tell it from \($share | percent)"
      else "\($found), under the limit of \($share | percent)" end
  end
