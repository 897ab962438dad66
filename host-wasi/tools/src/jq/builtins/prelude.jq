# The built-in functions that are written in jq. Each starts a line with `def`, and is parsed only if it is used.
def _descend: ., (.[]? | _descend);
def error(message): message | error;
def halt: 0 | _halt;
def halt_error: halt_error(5);
def halt_error($status):
  if $status | type != "number" then error("\(_described) halt_error/1: number required") end
  | if type == "string" then . elif . == null then "" else "\(tojson)\n" end | _report | $status | _halt;
def stderr: . as $value | tostring | _report | $value;
def debug: . as $value | "\(["DEBUG:", .] | tojson)\n" | _report | $value;
def debug(messages): (messages | debug | empty), .;
def input: _input | if . == [] then error("No more inputs") else .[0] end;
def inputs: _input[] | ., inputs;
def env: $ENV;
def have_decnum: true;
def have_literal_numbers: true;

def values: select(. != null);
def nulls: select(. == null);
def booleans: select(type == "boolean");
def numbers: select(type == "number");
def strings: select(type == "string");
def arrays: select(type == "array");
def objects: select(type == "object");
def iterables: select(_is_container);
def scalars: select(_is_container | not);
def normals: select(isnormal);
def finites: select(isfinite);
def abs: if . < 0 then -. end;

def range($end): _range(0; $end; 1);
def range($start; $end): _range($start; $end; 1);
def range($start; $end; $step): _range($start; $end; $step);
def repeat(f): f, repeat(f);
def while(condition; update): select(condition) | ., (update | while(condition; update));
def until(condition; update): if condition then . else update | until(condition; update) end;
def recurse: _descend;
def recurse(f): ., (f | recurse(f));
def recurse(f; condition): ., (f | select(condition) | recurse(f; condition));
def limit($count; f):
  select($count != 0)
  | if $count < 0 then error("limit doesn't support negative count") end
  | label $enough | foreach f as $item (0; . + 1; $item, (select(. >= $count) | break $enough));
def skip($count; f):
  if $count < 0 then error("skip doesn't support negative count") end
  | foreach f as $item (0; . + 1; select(. > $count) | $item);
def nth($index; f): if $index < 0 then error("nth doesn't support negative indices") end | first(skip($index; f));
def last(f): reduce f as $item ([]; [$item]) | .[];
def isempty(f): first((f | false), true);
def any(f; condition): first((f | select(condition) | true), false);
def all(f; condition): first((f | select(condition | not) | false), true);
def any(condition): any(.[]; condition);
def all(condition): all(.[]; condition);
def any: any(.[]; .);
def all: all(.[]; .);
def add(f): reduce f as $term (null; . + $term);

def first: .[0];
def last: .[-1];
def nth($index): .[$index];
def map(f): [.[] | f];
def map_values(f): .[] |= f;
def with_entries(f): [to_entries[] | f] | from_entries;
def sort_by(f): _sort_by([.[] | [f]]);
def group_by(f): _group_by([.[] | [f]]);
def unique_by(f): [group_by(f)[] | .[0]];
def min_by(f): _min_by([.[] | [f]]);
def max_by(f): _max_by([.[] | [f]]);
def flatten: flatten(infinite);
def in(container): . as $key | container | has($key);
def contains($part): _check_alike($part) | _contains($part);
def _contains($part):
  . as $whole | _contains_briefly($part)
  | if . != null then .
    elif $part | type == "array" then all($part[]; . as $item | any($whole[]; _contains($item)))
    else all($part | keys_unsorted[]; . as $key | $whole | has($key) and (.[$key] | _contains($part[$key]))) end;
def inside(whole): . as $part | whole | contains($part);
def index($part): indices($part)[0];
def rindex($part): indices($part)[-1];
def transpose: . as $rows | [range([0, (.[] | length)] | max) as $column | [$rows[][$column]]];
def combinations: if length == 0 then [] else .[0][] as $head | [$head] + (.[1:] | combinations) end;
def combinations(count): . as $choices | [range(count) | $choices] | combinations;
def walk(f): if type == "array" then [.[] | walk(f)] elif type == "object" then .[] |= walk(f) end | f;
def IN(candidates): . as $value | any(candidates; . == $value);
def IN(f; candidates): any(f == candidates; .);
def INDEX(key): INDEX(.[]; key);
def INDEX(rows; key): reduce rows as $row ({}; .[$row | key | tostring] = $row);
def JOIN($index; key): [JOIN($index; .[]; key)];
def JOIN($index; rows; key): rows | [., $index[key]];
def JOIN($index; rows; key; f): JOIN($index; rows; key) | f;

def del(f): delpaths([path(f)]);
def paths: path(.[]? | _descend);
def paths(f): path(_descend | select(f)) | select(. != []);
def pick(f): . as $whole | reduce path(f) as $path (null; setpath($path; $whole | getpath($path)));
def tostream: _events([]);
def _events($path):
  if _is_container and length > 0
  then keys_unsorted as $keys | ($keys[] as $key | .[$key] | _events($path + [$key])), [$path + $keys[-1:]]
  else [$path, .] end;
def fromstream(events):
  foreach events as $event ({};
    if .is_whole then {} end
    | if $event | length == 2 then setpath(["value"] + $event[0]; $event[1]) end
    | .is_whole = (($event[0] | length) + ($event | length) == 2);
    select(.is_whole).value);
def truncate_stream(events): . as $depth | null | events | select(.[0] | length > $depth) | .[0] |= .[$depth:];

def ltrimstr($prefix): if startswith($prefix) then .[$prefix | length:] end;
def rtrimstr($suffix): if endswith($suffix) then .[:length - ($suffix | length)] end;
def trimstr($affix): ltrimstr($affix) | rtrimstr($affix);
def match(pattern; flags): _matches(pattern; flags)[];
def _pattern_and_flags:
  if type == "string" then [.] elif type != "array" or . == [] then error("\(type) not a string or array") end;
def match($pattern): ($pattern | _pattern_and_flags) as [$source, $flags] | match($source; $flags);
def test($pattern): ($pattern | _pattern_and_flags) as [$source, $flags] | test($source; $flags);
def capture($pattern): ($pattern | _pattern_and_flags) as [$source, $flags] | capture($source; $flags);
def capture(pattern; flags): _named_groups(pattern; flags)[];
def scan($pattern): scan($pattern; null);
def scan($pattern; $flags): _scan($pattern; "g" + $flags)[];
def split($pattern; $flags): _gaps($pattern; $flags + "g");
def splits($pattern): splits($pattern; null);
def splits($pattern; $flags): split($pattern; $flags)[];
def sub($pattern; replacement): sub($pattern; replacement; "");
def gsub($pattern; replacement): sub($pattern; replacement; "g");
def gsub($pattern; replacement; $flags): sub($pattern; replacement; $flags + "g");
def sub($pattern; replacement; $flags):
  _weave(_gaps($pattern; $flags); [_named_groups($pattern; $flags)[] | [replacement]])[];

def todate: todateiso8601;
def fromdate: fromdateiso8601;
def todateiso8601: strftime("%Y-%m-%dT%H:%M:%SZ");
def fromdateiso8601: strptime("%Y-%m-%dT%H:%M:%SZ") | mktime;
