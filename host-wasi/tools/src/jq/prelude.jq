# The filters that jq has and jaq's core lacks, or has otherwise. A later definition hides an earlier one.

def error(message): (message | if . == null then empty else error end) as $_ | .;
def range($from; $to; $step): _range($from; $to; $step);
def range($from; $to): _range($from; $to; 1);
def range($to): _range(0; $to; 1);
def _follow($path): getpath($path);
def getpath($path): if ($path | length) > 256 then error("the path is too long") else _follow($path) end;
def setpath($path; $value): getpath($path) = $value;
def delpaths($paths): _delpaths($paths);
def del(f): _delpaths([path(f)]);
def values: select(. != null);
def nulls: select(. == null);
def booleans: select(type == "boolean");
def numbers: select(type == "number");
def strings: select(type == "string");
def arrays: select(type == "array");
def objects: select(type == "object");
def iterables: select(. >= []);
def scalars: select(. < []);
def isnan: type == "number" and . != .;
def isinfinite: . == infinite or . == -infinite;
def finites: select((isinfinite or isnan) | not);
def isnormal: fabs | . >= 2.2250738585072014e-308 and . < infinite;
def normals: select(isnormal);
def fmin($a; $b): if $b < $a then $b else $a end;
def fmax($a; $b): if $b > $a then $b else $a end;
def abs: if . < 0 then -. else . end;
def leaf_paths: paths(scalars);
def in(container): . as $key | container | has($key);
def inside(whole): . as $part | whole | contains($part);
def add(f): [f] | add;
def pick(f): . as $whole | reduce path(f) as $path (null; setpath($path; $whole | getpath($path)));
def sort: _by("sort"; .);
def unique: _by("unique"; .);
def min: _by("min"; .);
def max: _by("max"; .);
def sort_by(f): _by("sort"; map([f]));
def group_by(f): _by("group"; map([f]));
def unique_by(f): _by("unique"; map([f]));
def min_by(f): _by("min"; map([f]));
def max_by(f): _by("max"; map([f]));
def reverse: [.[_range(length - 1; -1; -1)]];
def flatten($levels):
  if $levels < 0 then error("flatten depth must not be negative")
  else [.[] | if type == "array" and $levels > 0 then flatten($levels - 1)[] else . end] end;
def flatten: flatten(infinite);
def transpose: [range(map(length) | max // 0) as $column | map(.[$column])];
def walk(f): def step: if type == "array" then map(step) elif type == "object" then map_values(step) else . end | f; step;
def from_entries: map({
  (.key // .k // .name // .Name // .K // .Key | tostring): (if has("value") then .value elif has("v") then .v else .Value end)
}) | add // {};
def with_entries(f): to_entries | map(f) | from_entries;
def join($separator): [.[] | if . == null then "" elif . < "" then tojson else . end] | _join($separator);
def index($part): indices($part)[0];
def rindex($part): indices($part)[-1];
def IN(candidates): . as $item | any(candidates; . == $item);
def IN(items; candidates): any(items | IN(candidates); .);
def INDEX(rows; key): [rows | {(key | tostring): .}] | add // {};
def INDEX(key): INDEX(.[]; key);
def JOIN($index; rows; key; combine): rows | [., $index[key]] | combine;
def JOIN($index; rows; key): JOIN($index; rows; key; .);
def JOIN($index; key): [JOIN($index; .[]; key)];
def bsearch($wanted): . as $items
  | [0, length] | until(.[0] >= .[1]; (add / 2 | floor) as $at | if $items[$at] < $wanted then [$at + 1, .[1]] else [.[0], $at] end)
  | .[0] | if . < ($items | length) and $items[.] == $wanted then . else -1 - . end;
def tostream:
  def events($path):
    if . < [] or length == 0 then [$path, .]
    else keys_unsorted as $keys | ($keys[] as $key | .[$key] | events($path + [$key])), [$path + $keys[-1:]] end;
  events([]);
def fromstream(events):
  foreach events as $event ({};
    (if .done then {} else . end)
    | if $event | length == 2 then .done = ($event[0] == []) | setpath(["value"] + $event[0]; $event[1])
      else .done = ($event[0] | length == 1) end;
    select(.done).value);
def truncate_stream(events): . as $levels | null | events | select(.[0] | length > $levels) | .[0] |= .[$levels:];

def match($pattern; $flags): _matches($pattern; $flags)[];
def match($pattern): if $pattern | type == "array" then match($pattern[0]; $pattern[1]) else match($pattern; null) end;
def test($pattern): test($pattern; null);
def _named: [.captures[] | select(.name) | {(.name): .string}] | add // {};
def capture($pattern; $flags): match($pattern; $flags) | _named;
def capture($pattern): capture($pattern; null);
def scan($pattern; $flags): match($pattern; "g" + $flags) | if .captures == [] then .string else [.captures[].string] end;
def scan($pattern): scan($pattern; null);
def split($pattern; $flags): _between(_matches($pattern; "g" + $flags));
def splits($pattern; $flags): split($pattern; $flags)[];
def splits($pattern): splits($pattern; null);
def sub($pattern; replacement; $flags):
  _matches($pattern; $flags) as $found
  | _between($found) as $kept
  | [$kept[0], (range($found | length) as $index | first($found[$index] | _named | replacement), $kept[$index + 1])] | add;
def sub($pattern; replacement): sub($pattern; replacement; null);
def gsub($pattern; replacement; $flags): sub($pattern; replacement; "g" + $flags);
def gsub($pattern; replacement): gsub($pattern; replacement; null);

def @text: tostring;
def @json: tojson;

def todateiso8601: strftime("%Y-%m-%dT%H:%M:%SZ");
def fromdateiso8601: strptime("%Y-%m-%dT%H:%M:%SZ") | mktime;
def todate: todateiso8601;
def fromdate: fromdateiso8601;

def env: $ENV;
def halt: _halt(0);
def halt_error($status): (if type == "string" then . else "\(.)\n" end | _report) as $_ | _halt($status);
def halt_error: halt_error(5);
def debug: ("\(["DEBUG:", .])\n" | _report) as $_ | .;
def debug(message): (message | debug | empty), .;
def stderr: (tojson | _report) as $_ | .;
