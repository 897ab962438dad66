-- The part of the `shell` module that has to be Luau, since it yields.
local native, await = ...

-- The command that each coroutine is running.
local commands = setmetatable({}, { __mode = "k" })
local scriptCommand = nil

local function currentCommand()
	return scriptCommand or commands[coroutine.running() or false]
end

local function directory()
	local command = currentCommand()
	return command and command.cwd
end

local function expectString(value, name)
	if type(value) ~= "string" then
		error(`shell.{name} needs a string, not {typeof(value)}`, 3)
	end
end

local function wrap(raw)
	return table.freeze({
		args = raw.args,
		cwd = raw.cwd,
		write = raw.write,
		writeError = raw.writeError,
		read = function()
			await(raw.askForInput())
			return raw.takeInput()
		end,
	})
end

local function printer(stream, original)
	return function(...)
		local command = currentCommand()
		if not command then
			return original(...)
		end
		local texts = {}
		for index = 1, select("#", ...) do
			texts[index] = tostring((select(index, ...)))
		end
		return command[stream](table.concat(texts, "\t") .. "\n")
	end
end

local shell = {}

function shell.run(line)
	expectString(line, "run")
	local result, id, promise = native.run(line, directory(), coroutine.isyieldable())
	if result then
		return result
	end
	await(promise)
	return native.takeResult(id)
end

function shell.runAsync(line)
	expectString(line, "runAsync")
	return native.runAsync(line, directory())
end

function shell.register(name, summary, handler)
	if scriptCommand then
		error("only the engine's own scripts can register commands", 2)
	end
	assert(type(handler) == "function", "shell.register needs a name, a summary and a function")
	native.register(name, summary, function(raw)
		local command = wrap(raw)
		commands[coroutine.running()] = command
		local ok, result = pcall(handler, command)
		if not ok then
			command.writeError(`{name}: {tostring(result)}\n`)
		end
		raw.finish(if not ok then 1 elseif type(result) == "number" then bit32.band(result, 255) else 0)
	end)
end

local function becomeScript(raw)
	scriptCommand = wrap(raw)
	return scriptCommand
end

return table.freeze(shell), printer("write", print), printer("writeError", warn or print), becomeScript
