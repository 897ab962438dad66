-- The `task` library of the supplied frame loop. Each wait checks its condition, so an early resume is harmless.
local native = ...

local function nextFrame(name)
	if not coroutine.isyieldable() then
		error(`task.{name} needs a thread that can yield: use task.spawn`, 3)
	end
	native.defer(coroutine.running())
	coroutine.yield()
end

local task = {}

function task.spawn(body, ...)
	local thread = coroutine.create(body)
	native.resume(thread, ...)
	return thread
end

function task.wait(seconds)
	local start, frame = os.clock(), native.frame()
	repeat
		nextFrame("wait")
	until native.frame() ~= frame and os.clock() - start >= (seconds or 0)
	return os.clock() - start
end

function task.await(promise)
	local value = native.take(promise)
	while value == nil do
		nextFrame("await")
		value = native.take(promise)
	end
	return value
end

return table.freeze(task)
