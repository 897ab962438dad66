const program = {
  wasm: new URL("../python.wasm", import.meta.url),
  // With a name that ends in .gz, some servers would have the browser unpack it.
  libraries: { "/usr/lib/python3.13": new URL("../library.bin", import.meta.url) },
};

/** For `Shell.create({ programs: python })`. */
export const python = { python: program, python3: program, "python3.13": program };
