// Writes a zip archive without compression, which JPEG files would not gain from.

const UTF8_NAMES = 0x800;
const VERSION = 20;

const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, byte) => {
  for (let bit = 0; bit < 8; bit++) byte = byte & 1 ? 0xedb88320 ^ (byte >>> 1) : byte >>> 1;
  return byte;
});

function crc32(bytes) {
  let crc = ~0;
  for (let i = 0; i < bytes.length; i++) crc = CRC_TABLE[(crc ^ bytes[i]) & 255] ^ (crc >>> 8);
  return ~crc >>> 0;
}

// Little-endian bytes. Without the Zip64 extension, an archive ends at 65,535 files and 4 GB.
function field(length, number) {
  if (number >= 256 ** length) throw new RangeError("Too much for one zip file.");
  return Array.from({ length }, (_, place) => (number >>> (8 * place)) & 255);
}
const short = (number) => field(2, number);
const long = (number) => field(4, number);
const record = (...fields) => new Uint8Array(fields.flat());

const dosMoment = (date) => [
  ...short((date.getHours() << 11) | (date.getMinutes() << 5) | (date.getSeconds() >> 1)),
  ...short((Math.max(date.getFullYear() - 1980, 0) << 9) | ((date.getMonth() + 1) << 5) | date.getDate()),
];

// `files` yields { name, bytes, date }. Each becomes a Blob at once, which a browser can move out of memory.
export async function zip(files) {
  const entries = [];
  const directory = [];
  let offset = 0;
  for await (const { name, bytes, date } of files) {
    const path = [...new TextEncoder().encode(name)];
    const sizes = [...long(bytes.length), ...long(bytes.length), ...short(path.length), ...short(0)];
    const header = [
      ...short(VERSION),
      ...short(UTF8_NAMES),
      ...short(0),
      ...dosMoment(date),
      ...long(crc32(bytes)),
      ...sizes,
    ];
    directory.push(
      record(
        long(0x02014b50),
        short(VERSION),
        header,
        short(0),
        short(0),
        short(0),
        long(0),
        long(offset),
        path,
      ),
    );
    entries.push(new Blob([record(long(0x04034b50), header, path), bytes]));
    offset += entries.at(-1).size;
  }
  const [count, size] = [directory.length, directory.reduce((sum, { length }) => sum + length, 0)];
  const end = record(
    long(0x06054b50),
    short(0),
    short(0),
    short(count),
    short(count),
    long(size),
    long(offset),
    short(0),
  );
  return new Blob([...entries, ...directory, end]);
}
