-- Definitions for luau-lsp: add this file to `luau-lsp.types.definitionFiles`.

export type ShellResult = {
	stdout: string,
	stderr: string,
	exitCode: number,
	ok: boolean,
}

export type ShellCommand = {
	-- Without the command's own name.
	args: { string },
	cwd: string,
	-- Yields until standard input has ended, and returns all of it.
	read: () -> string,
	write: (text: string) -> (),
	writeError: (text: string) -> (),
}

declare shell: {
	-- Runs a line to its end. In a coroutine, it yields while the line waits.
	run: (command: string) -> ShellResult,
	-- Returns the ID of a promise that resolves to a ShellResult in JSON.
	runAsync: (command: string) -> string,
	-- Adds a command. The handler runs in a coroutine, and may return a status.
	register: (name: string, summary: string, handler: (command: ShellCommand) -> ...number) -> (),
}

-- With the supplied frame loop, and in scripts that `run` or `luau` started.
declare task: {
	spawn: <A...>(body: (A...) -> ...any, A...) -> thread,
	-- Waits for the next frame, or for that many seconds. Returns the time that passed.
	wait: (seconds: number?) -> number,
	await: (promise: string) -> string,
}

-- Only in scripts that `run` or `luau` started.
declare command: ShellCommand
