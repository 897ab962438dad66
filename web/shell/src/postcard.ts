// As much of the postcard encoding as the guest's messages need.

export type Bytes = Uint8Array<ArrayBuffer>;
export type Data = string | Uint8Array;
/** A message in the making: single bytes and runs of bytes, nested at will. */
export type Encoded = number | Uint8Array | readonly Encoded[];

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export const toBytes = (data: Data): Uint8Array => (typeof data === "string" ? encoder.encode(data) : data);
export const toText = (bytes: Uint8Array): string => decoder.decode(bytes);

export function concat(pieces: readonly Uint8Array[]): Bytes {
  const whole = new Uint8Array(pieces.reduce((sum, piece) => sum + piece.length, 0));
  let offset = 0;
  for (const piece of pieces) {
    whole.set(piece, offset);
    offset += piece.length;
  }
  return whole;
}

/** A message after its length, as the guest reads it. */
export function framed(message: Bytes): [Bytes, Bytes] {
  const length = new DataView(new ArrayBuffer(4));
  length.setUint32(0, message.length, true);
  return [new Uint8Array(length.buffer), message];
}

export function flatten(encoded: Encoded): Bytes {
  const pieces = (part: Encoded): Uint8Array[] =>
    typeof part === "number" ? [Uint8Array.of(part)] : part instanceof Uint8Array ? [part] : part.flatMap(pieces);
  return concat(pieces(encoded));
}

export function unsigned(value: number): Encoded {
  if (!Number.isSafeInteger(value) || value < 0) throw new RangeError(`${value} is not a whole number from 0 up`);
  return value < 128 ? value : [(value % 128) + 128, unsigned(Math.floor(value / 128))];
}

export const wide = (value: bigint): Encoded =>
  value < 128n ? Number(value) : [Number(value % 128n) + 128, wide(value >> 7n)];
export const signed = (value: number): Encoded => unsigned(value < 0 ? -2 * value - 1 : 2 * value);
export const list = (items: readonly Encoded[]): Encoded => [unsigned(items.length), items];

export function bytes(data: Data): Encoded {
  const raw = toBytes(data);
  return [unsigned(raw.length), raw];
}

export function option<T>(value: T | undefined, encode: (value: T) => Encoded): Encoded {
  return value === undefined ? 0 : [1, encode(value)];
}

export class Reader {
  offset = 0;

  constructor(private readonly source: Bytes) {}

  unsigned(): number {
    for (let value = 0, scale = 1; ; scale *= 128) {
      const byte = this.source[this.offset++];
      if (byte === undefined) throw new RangeError("the guest's answer is cut short");
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
  }

  signed(): number {
    const value = this.unsigned();
    return value % 2 === 0 ? value / 2 : -(value + 1) / 2;
  }

  flag(): boolean {
    return this.unsigned() === 1;
  }

  bytes(): Bytes {
    const length = this.unsigned();
    return this.source.slice(this.offset, (this.offset += length));
  }

  text(): string {
    return toText(this.bytes());
  }

  option<T>(read: () => T): T | undefined {
    return this.flag() ? read() : undefined;
  }

  list<T>(read: () => T): T[] {
    return Array.from({ length: this.unsigned() }, read);
  }

  /** Picks from `choices` by a variant's number. */
  variant<T>(choices: readonly T[]): T {
    const choice = choices[this.unsigned()];
    if (choice === undefined) throw new RangeError("tellin.wasm is not the version that this package needs");
    return choice;
  }
}
