-- `zm` comes from Rust. `zero` is written here.
shell.register("zero", "Show every object, once this frame is over.", function()
	task.wait()
	local listing = shell.run([[for object in /zero/*; do echo "${object##*/} $(<$object/team) $(<$object/health)"; done]])
	for line in listing.stdout:gmatch("[^\n]+") do
		print(line)
	end
end)

local function show(line)
	local result = shell.run(line)
	assert(result.ok, result.stderr)
	print(`[frame {frame}] $ {line}\n{result.stdout}`)
	task.wait()
end

show("echo start >> log; zm add goblin monsters 20; zm add troll monsters 70; echo done >> log; zero")
show("find /zero -name health")
show("echo 5 > /zero/player/health")
show([[for team in $(grep -l monsters /zero/*/team); do cd "${team%/*}"; echo $(($(<health) - 30)) > health; done; cd]])
show([[zero | awk '$3 <= 0 { print $1 }' | xargs -n 1 zm remove]])
show("sed -i s/monsters/heroes/ /zero/troll/team; zero")
show([[zero | awk '{ total += $3 } END { print "total health:", total }']])
print(task.await(shell.runAsync("cat /workspace/log")))
